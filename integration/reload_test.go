package integration

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestSIGHUPReloadsPoolsEnvFilesAndCredentials(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{"hold": {"execFile": "./hold.sh"}, "color": {"execFile": "printenv", "args": ["COLOR"]}}`,
		Config:   harness.Config{"front.password": "the-old-password"},
	})
	colorsPool := harness.Config{"tasks": []string{"color"}, "env_file": ".env"}
	p.Configure(newPoolsConfig(harness.Config{"old": harness.Config{"tasks": []string{"hold"}}, "colors": colorsPool}))
	p.WriteFile(".env", "COLOR=red\n")
	up := p.StartUp()
	blocked := p.StartBlockedJob("hold")
	assert.Equal(t, "red\n", p.RunJob("color").Stdout)

	p.WriteFile(".env", "COLOR=blue\n")
	p.Configure(newPoolsConfig(harness.Config{"new": harness.Config{"tasks": []string{"hold"}, "number": 2}, "colors": colorsPool}))
	p.Configure(harness.Config{"front.password": "the-new-password"})
	up.Signal(syscall.SIGHUP)
	harness.WaitForValue(t, "the HTTP status for the new password", http.StatusOK, func() int { return p.ProbeStatus("/workers") })
	assert.Equal(t, http.StatusUnauthorized, p.WithCredential("the-old-password").ProbeStatus("/workers"))
	harness.WaitForValue(t, "the color", "blue\n", func() string { return p.RunJob("color").Stdout })

	harness.WaitForPoolSizes(t, "colors=1 new=2 old=1", up)
	p.Post("/pools/scale", `{"pool": "old", "number": 2}`) // scaling must not restore a removed pool
	assert.Equal(t, "old", blocked.ReleaseAndRequireRuns(1).Pool(), "a removed pool finishes its job")
	harness.WaitForPoolSizes(t, "colors=1 new=2", up)
	harness.WaitForValue(t, "the number of pools", 2, func() int { return p.ListPools("").Count })
}

func TestInvalidPoolConfigIsRejectedAndRunningConfigIsKept(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.WriteFile("broken.env", "GOOD=1\nhunter2 is no assignment\n")
	validConfig := p.ReadFile("config.json")
	up := p.StartUp().WaitForJoin()
	workers := up.WaitForWorkers(1)
	assertCommandFailed(t, p.Run("boss", "--pool", "absent"), "absent", "default")
	assertCommandFailed(t, p.Run("boss", "--on-term", "gentle"), "gentle", "graceful_wait")
	assertCommandFailed(t, p.Run("boss", "--global-config", "absent.yml"), "absent.yml")

	for name, setting := range map[string]string{
		"bad name!":             `"pools": {"bad name!": {}}`,
		"huge.number":           `"pools": {"huge": {"number": 1025}}`,
		"numbre":                `"pools": {"a": {"numbre": 1}}`,
		"absent.env":            `"pools": {"a": {"env_file": "absent.env"}}`,
		"broken.env":            `"pools": {"a": {"env_file": "broken.env"}}`,
		"global_maximums.minus": `"cluster": {"name": "prod", "global_maximums": {"minus": -1}}`,
		"global_maximums.words": `"cluster": {"name": "prod", "global_maximums": {"words": "many"}}`,
	} {
		p.WriteFile("config.json", strings.Replace(validConfig, "{", "{"+setting+",", 1))
		assertCommandFailed(t, p.Run("boss"), name)
		assertCommandFailed(t, p.Run("reload"), name)
		assert.Contains(t, up.Output(), name)
	}
	assertCommandFailed(t, p.Run("restart"), "config.json")
	assert.NotContains(t, p.ReadLogs(), "hunter2")
	p.RunJob("echo")
	assert.Equal(t, workers, up.ListWorkerPIDs())

	p.WriteFile("config.json", "{ not even JSON")
	harness.WaitForValue(t, "the exit code of health", 0, func() int { return p.Run("health").Code })
	assert.Zero(t, p.Run("stop").Code, "an invalid config.json must not prevent stop")
	assert.Zero(t, up.Wait())
	assertCommandFailed(t, p.Run("stop"), "config.json")
}

func TestWorkerLogRotatesAndSIGHUPReopensLogs(t *testing.T) {
	t.Parallel()
	const (
		workerLog    = ".workaholic/logs/default-1.log"
		rotationSize = 10 << 20
		earlierLine  = "an earlier line\n"
	)
	p := harness.New(t, harness.Setup{})
	p.WriteFile(workerLog, strings.Repeat(earlierLine, rotationSize/len(earlierLine)))
	up := p.StartUp("--stdout", "out.log", "--stderr", "err.log")
	requireJobIsLogged := func() {
		ticket := p.RunJob("echo").Ticket
		harness.WaitUntil(t, "the job in both logs", func() bool {
			return strings.Contains(p.ReadFile(workerLog), ticket) && strings.Contains(p.ReadFile("out.log"), ticket)
		})
	}
	requireJobIsLogged()
	assert.NotContains(t, p.ReadFile(workerLog), "an earlier line")
	backups, err := filepath.Glob(p.Path(".workaholic/logs/default-1-*"))
	require.NoError(t, err)
	assert.Len(t, backups, 1)

	for _, name := range []string{workerLog, "out.log", "err.log"} {
		require.NoError(t, os.Rename(p.Path(name), p.Path(name+".moved")))
	}
	up.Signal(syscall.SIGHUP)
	up.WaitUntil("the reload", func() bool { return strings.Contains(p.ReadFile("out.log"), "reloaded") })
	requireJobIsLogged()
	assert.FileExists(t, p.Path("err.log"))
	assert.Empty(t, up.Output())
}
