// Package testbed runs one target for one trial, with its own temporary directory, ports and store: Redis or PostgreSQL.
package testbed

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	loopbackHost = "127.0.0.1"
	// WaitTimeout limits every wait, so that a lost job fails the run instead of blocking it.
	WaitTimeout = time.Minute
	// DefaultPollInterval is the interval at which WaitUntil usually checks a condition.
	DefaultPollInterval = 5 * time.Millisecond
)

// Options are the settings that all trials of a scenario share.
type Options struct {
	WorkaholicPath string // the binary of the Workaholic target
	BaselinePath   string // the binary of the Baseline target, or empty
	PeersDir       string // the directory of the peers' executables
	RedisPath      string // the Redis server program
	Rounds         int
	Tiny           bool // use minimal sizes, only to verify that the scenarios run
	// PrivateRedis runs Workaholic as `up` with its private Redis, and gives a peer a store with the same durability.
	PrivateRedis bool
}

// Testbed is the environment of one trial.
type Testbed struct {
	Options
	Target *Target

	// Config and Worklist are written to files by Start. A scenario may modify them before that.
	Config   Config
	Worklist map[string]Task
	// Env is appended to the environment of every process that starts afterwards.
	Env []string
	// Credential, if set, is the bearer token of every request.
	Credential string
	// Header is added to every request of Call.
	Header http.Header

	ctx         context.Context
	cancel      context.CancelCauseFunc
	dir         string
	redisPort   int
	frontPort   int
	redisClient *redis.Client
	httpClient  *http.Client
	postgres    *Postgres // the store of a peer that has no Redis
	storeServer *process
	storeFlags  []string   // the flags that connect a peer to storeServer
	processes   []*process // in start order; Stop stops them in reverse
}

// SelectSize returns full, or tiny under --tiny.
func SelectSize[T any](tb *Testbed, full, tiny T) T {
	if tb.Tiny {
		return tiny
	}
	return full
}

// RunTrial calls measure with a new testbed for target, and closes the testbed afterwards.
func RunTrial[T any](ctx context.Context, options Options, target *Target, measure func(*Testbed) (T, error)) (result T, err error) {
	tb, err := newTestbed(ctx, options, target)
	if err != nil {
		return result, err
	}
	defer tb.close()
	result, err = measure(tb)
	// The unexpected exit of a process is the root cause of any error that follows it.
	return result, cmp.Or(context.Cause(tb.ctx), err)
}

// newTestbed creates a testbed and starts its empty store.
func newTestbed(ctx context.Context, options Options, target *Target) (*Testbed, error) {
	ports, err := findFreePorts(2)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "workaholic-bench-")
	if err != nil {
		return nil, err
	}
	tb := &Testbed{
		Options:    options,
		Target:     target,
		Worklist:   map[string]Task{TrueTask: {ExecFile: TrueProgram, Args: TrueArgs}},
		dir:        dir,
		redisPort:  ports[0],
		frontPort:  ports[1],
		httpClient: &http.Client{Timeout: WaitTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: maxConnections}},
	}
	tb.Config.Front.Address = Address{Host: loopbackHost, Port: tb.frontPort}
	tb.Config.Worker.Number = DefaultWorkerCount
	tb.ctx, tb.cancel = context.WithCancelCause(ctx)
	if err := tb.startStore(); err != nil {
		tb.close()
		return nil, err
	}
	return tb, nil
}

// Context returns a context that is canceled when the run is interrupted or a process exits unexpectedly.
func (tb *Testbed) Context() context.Context { return tb.ctx }

// Path returns the path of name in the trial's directory.
func (tb *Testbed) Path(name string) string { return filepath.Join(tb.dir, name) }

// Start starts the given roles of the target. It waits for a front to be ready, but not for a boss.
func (tb *Testbed) Start(roles ...Role) error {
	start := tb.startSeparateRoles
	if tb.usesUpCommand() {
		start = tb.startOrReloadUp
	}
	if err := start(roles); err != nil {
		return err
	}
	if !slices.Contains(roles, Front) {
		return nil
	}
	return tb.WaitUntil("the front to be ready", DefaultPollInterval, func() (bool, error) {
		return tb.Call(http.MethodGet, "/readyz", "", nil) == nil, nil
	})
}

func (tb *Testbed) usesUpCommand() bool { return tb.PrivateRedis && tb.Target.IsWorkaholic() }

func (tb *Testbed) startSeparateRoles(roles []Role) error {
	if err := tb.writeConfigFiles(tb.Config); err != nil {
		return err
	}
	for _, role := range roles {
		if err := tb.startRole(role); err != nil {
			return err
		}
	}
	return nil
}

// startOrReloadUp provides both roles with one `up` process. That has no workers unless roles
// contains Boss. If it is already running, a reload applies the new worker count.
func (tb *Testbed) startOrReloadUp(roles []Role) error {
	config := tb.Config
	if !slices.Contains(roles, Boss) {
		config.Worker.Number = 0
	}
	if err := tb.writeConfigFiles(config); err != nil {
		return err
	}
	if len(tb.processes) > 0 {
		return tb.processes[0].Signal(syscall.SIGHUP)
	}
	return tb.startRole(up)
}

func (tb *Testbed) startRole(role Role) error {
	p, err := tb.startProcess(string(role), tb.buildCommand(role))
	if err != nil {
		return err
	}
	tb.processes = append(tb.processes, p)
	return nil
}

// WaitUntil calls condition every pollInterval until it returns true or an error, for at most WaitTimeout.
// description completes the phrase "waiting for".
func (tb *Testbed) WaitUntil(description string, pollInterval time.Duration, condition func() (bool, error)) error {
	deadline := time.Now().Add(WaitTimeout)
	for time.Now().Before(deadline) {
		if tb.ctx.Err() != nil {
			return context.Cause(tb.ctx)
		}
		if satisfied, err := condition(); satisfied || err != nil {
			return err
		}
		time.Sleep(pollInterval)
	}
	return fmt.Errorf("timed out after %s waiting for %s", WaitTimeout, description)
}

// Stop stops the target's processes, and waits for them to exit.
func (tb *Testbed) Stop() {
	tb.httpClient.CloseIdleConnections()
	for _, p := range slices.Backward(tb.processes) {
		p.stop()
	}
	tb.processes = nil
}

// close stops all processes, the store last, and removes the trial's directory.
func (tb *Testbed) close() {
	tb.cancel(nil)
	tb.Stop()
	if tb.redisClient != nil {
		_ = tb.redisClient.Close()
	}
	if tb.storeServer != nil {
		tb.storeServer.stop()
	}
	_ = os.RemoveAll(tb.dir)
}

func formatLoopbackAddress(port int) string {
	return net.JoinHostPort(loopbackHost, strconv.Itoa(port))
}

func findFreePorts(count int) ([]int, error) {
	ports := make([]int, count)
	for i := range ports {
		listener, err := net.Listen("tcp", formatLoopbackAddress(0))
		if err != nil {
			return nil, fmt.Errorf("cannot find a free port: %w", err)
		}
		defer listener.Close() // all listeners stay open until the return, so that the ports are distinct
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}
