package chaos

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const (
	password       = "password-of-the-chaos-run"
	workersPerBoss = 3
)

// host is a project and the one role that runs in it.
type host struct {
	*harness.Project
	name                string
	flags               []string
	logPipe             *harness.LogPipe // receives the log of a boss; nil in a soak run
	start               func() *harness.Process
	process             *harness.Process
	listTempDirectories func() []string
	faultActive         bool // if true, the role is not restarted
}

// cluster is an `up`, a boss, a front and a thin boss that share one Redis.
type cluster struct {
	t                     *testing.T
	up, boss, front, thin *host
	redis                 *harness.Redis // nil if the private Redis is used
	store                 *harness.BlobStore
	proxies               []namedProxy
	fronts                []harness.Client // the clients of the load generator
	eventLogPath          string           // path of the file to which jobs append their events
}

// namedProxy is the fault proxy on the connections between two parts of the cluster.
type namedProxy struct {
	*harness.FaultProxy
	name string
}

// loopbackPort is a harness.Endpoint for a server of the cluster.
type loopbackPort int

func (p loopbackPort) Port() int { return int(p) }

func formatLoopbackURL(port int) string { return fmt.Sprintf("http://127.0.0.1:%d", port) }

// startCluster starts every role with settings. If withFaults is true, every TCP connection
// passes through a fault proxy, and every boss's log through a pipe.
func startCluster(t *testing.T, redis *harness.Redis, withFaults bool, settings harness.Config) *cluster {
	c := &cluster{t: t, redis: redis, eventLogPath: filepath.Join(t.TempDir(), "events.log")}
	require.NoError(t, os.WriteFile(c.eventLogPath, nil, 0o600))
	routePort := func(name string, port int) int {
		if !withFaults {
			return port
		}
		proxy := harness.NewFaultProxy(t, loopbackPort(port))
		c.proxies = append(c.proxies, namedProxy{FaultProxy: proxy, name: name})
		return proxy.Port()
	}
	newHost := func(name string) *host {
		h := &host{name: name, Project: harness.New(t, harness.Setup{
			Worklist: buildWorklist(t), Config: settings, Env: []string{"CHAOS_EVENT_LOG=" + c.eventLogPath},
			Scripts: map[string]string{"process.sh": processJobScript},
		})}
		h.listTempDirectories = h.UseTempDirectory()
		h.WriteExecutable("resident.py", residentJobProgram)
		h.Configure(harness.Config{"front.password": password, "worker.number": nil, "pools." + name + ".number": workersPerBoss})
		h.start = func() *harness.Process { return h.Start(append([]string{name}, h.flags...)...) }
		return h
	}
	c.up, c.boss, c.front, c.thin = newHost("up"), newHost("boss"), newHost("front"), newHost("thin")
	c.store = c.up.DefaultBlobStore()
	if redis != nil {
		c.store = harness.NewBlobDirectory(t)
	}
	if redis != nil && *useS3 {
		c.store = harness.StartBlobBucket(t)
	}
	for _, h := range []*host{c.up, c.boss, c.front} {
		if redis == nil {
			h.Configure(harness.Config{"state_dir": c.up.Path(".workaholic")})
		} else {
			h.Configure(c.store.Config(harness.Config{"redis.host": "127.0.0.1", "redis.port": routePort(h.name+" to Redis", redis.Port())}))
		}
	}
	c.front.Env = append(c.front.Env, `WORKAHOLIC_FRONT_TOKENS=[{"name": "thin", "scopes": ["work"], "secret": "`+harness.WorkToken+`"}]`)
	thinURL := formatLoopbackURL(routePort("thin to front", c.front.Port))
	c.thin.start = func() *harness.Process { return c.thin.StartThin(thinURL, harness.WorkToken, c.thin.flags...) }
	if withFaults {
		for _, h := range c.listBosses() {
			h.logPipe = h.NewLogPipe("log.pipe")
			h.flags = []string{"--stdout", h.logPipe.Path}
		}
	}

	for _, h := range c.listHosts() {
		h.process = h.start()
		if h == c.up || h == c.front {
			h.WaitForReady(h.process)
			client := h.Client
			client.URL = formatLoopbackURL(routePort("clients to "+h.name, h.Port))
			client.HTTP = &http.Client{Timeout: leaseDuration, Transport: &http.Transport{MaxIdleConnsPerHost: maxConcurrentRequests}}
			t.Cleanup(client.HTTP.CloseIdleConnections)
			c.fronts = append(c.fronts, client)
		}
	}
	c.waitForAllRoles()
	return c
}

func (c *cluster) listHosts() []*host  { return []*host{c.up, c.boss, c.front, c.thin} }
func (c *cluster) listBosses() []*host { return []*host{c.up, c.boss, c.thin} }

// restartExitedRoles restarts the roles that are not running, as a service manager would. A role
// that exits by itself fails the test, unless it found no `up` whose private Redis it could use.
func (c *cluster) restartExitedRoles() {
	for _, h := range c.listHosts() {
		if h.faultActive || h.process.IsRunning() {
			continue
		}
		killedBySignal := h.process.Wait() == -1
		lacksPrivateRedis := c.redis == nil && strings.Contains(h.process.Stderr(), "redis.host")
		if !killedBySignal && !lacksPrivateRedis {
			c.t.Errorf("%s exited by itself: %s", h.name, h.process.Stderr())
		}
		if c.redis != nil || h == c.up || c.up.process.IsRunning() {
			h.process = h.start()
		}
	}
}

// waitForAllRoles waits until both fronts are ready and every boss has all its workers.
func (c *cluster) waitForAllRoles() {
	harness.WaitUntil(c.t, "every role to run", func() bool {
		c.restartExitedRoles()
		lacksWorkers := func(h *host) bool { return len(h.process.ListWorkerPIDs()) != workersPerBoss }
		return c.up.ProbeStatus("/readyz") == http.StatusOK && c.front.ProbeStatus("/readyz") == http.StatusOK && !slices.ContainsFunc(c.listBosses(), lacksWorkers)
	})
}

// estimateRunCount estimates the number of finished runs from the size of the event log.
func (c *cluster) estimateRunCount() int {
	file, err := os.Stat(c.eventLogPath)
	require.NoError(c.t, err)
	return int(file.Size()) / eventBytesPerRun
}

func (c *cluster) waitForNoTicketKeys() {
	harness.WaitForValue(c.t, "the first of the tickets' keys", "", func() string {
		var keys []string
		if c.redis != nil {
			keys = c.redis.ListKeys()
		} else {
			keys = c.up.ListPrivateRedisKeys()
		}
		keys = harness.FilterTicketKeys(keys)
		return strings.Join(keys[:min(len(keys), 10)], " ")
	})
}

// stop stops every role. It requires that no zombie remains before that, and no process or job directory after.
func (c *cluster) stop() {
	for _, h := range []*host{c.thin, c.boss, c.front, c.up} {
		harness.WaitUntil(c.t, "the zombies of "+h.name+" to be reaped", func() bool {
			return !slices.ContainsFunc(harness.ListDescendants(h.process.PID), func(pid int) bool { return !harness.IsAlive(pid) })
		})
		h.process.Stop()
	}
	for _, h := range c.listHosts() {
		h.WaitForNoProcesses()
		require.Empty(c.t, h.listTempDirectories(), "the directories of %s", h.name)
	}
}
