package integration

import (
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestInitWritesValidFilesAndNeverOverwrites(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	require.NoError(t, os.Remove(p.Path("config.json")))
	require.NoError(t, os.Remove(p.Path("worklist.json")))
	p.Env = []string{"WORKAHOLIC_FRONT_PORT=" + strconv.Itoa(p.Port), "WORKAHOLIC_WORKER_NUMBER=1"}

	require.Zero(t, p.Run("init").Code)
	assert.Contains(t, p.ReadFile("config.json"), "// ")
	assert.Contains(t, p.ReadFile("config.json"), `"127.0.0.1"`)
	assert.Zero(t, p.Run("check").Code)
	p.StartUp()
	assert.Equal(t, "hello\n", p.RunJob("echo", "hello").Stdout)

	p.WriteFile("config.json", "// custom config")
	p.WriteFile("worklist.json", "// custom worklist")
	p.Run("init")
	assert.Equal(t, "// custom config", p.ReadFile("config.json"))
	assert.Equal(t, "// custom worklist", p.ReadFile("worklist.json"))
}

func TestCheckValidatesProject(t *testing.T) {
	t.Parallel()
	t.Run("changes nothing", func(t *testing.T) {
		redis := harness.StartRedis(t)
		for _, p := range []*harness.Project{harness.New(t, harness.Setup{}), harness.New(t, harness.Setup{Redis: redis})} {
			assert.Zero(t, p.Run("check").Code)
			assert.NoDirExists(t, p.Path(".workaholic"))
		}
		assert.Empty(t, redis.ListKeys())
	})
	t.Run("a front needs no worklist", func(t *testing.T) {
		p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t)})
		require.NoError(t, os.Remove(p.Path("worklist.json")))
		assertCommandFailed(t, p.Run("check"), "worklist.json")
		mustRun(t, p, "check", "--front-only")
		p.WriteFile("worklist.json", "{")
		assertCommandFailed(t, p.Run("check", "--front-only"), "worklist.json")
	})
	t.Run("successors and state_dir", func(t *testing.T) {
		p := harness.New(t, harness.Setup{Worklist: `{"a": {"execFile": "true", "onEnd": "elsewhere"}}`})
		result := p.Run("check")
		assert.Zero(t, result.Code)
		assert.Contains(t, result.Stderr, `"elsewhere" is not in this worklist`)
		p.WriteFile("worklist.json", `{"a": {"execFile": "true", "onError": "b"}, "b": {"execFile": "true", "arguments": [{"name": "x"}]}}`)
		assertCommandFailed(t, p.Run("check"), `successor "b" gets no arguments`)
		p.WriteFile("worklist.json", "{}")
		p.WriteFile(".workaholic", "")
		assertCommandFailed(t, p.Run("check"), "state_dir")
	})
	t.Run("reports every error", func(t *testing.T) {
		stoppedRedis := harness.NewRedis(t)
		p := harness.New(t, harness.Setup{Redis: stoppedRedis, Worklist: `{"a": {"execFile": "no-such-program"}, "b": {"execFile": "./windows.sh"}}`})
		p.WriteExecutable("windows.sh", "#!/bin/sh\r\n")
		result := p.Run("check")
		assert.Equal(t, 1, result.Code)
		for _, expectedError := range []string{"no-such-program", "CRLF", stoppedRedis.Address()} {
			assert.Contains(t, result.Stderr, expectedError)
		}
	})
}

func TestWorkerCommandStartsBossWithOneWorker(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Config: harness.Config{"worker.number": 3}})
	front := p.StartFront()
	worker := p.Start("worker")
	p.RunJob("echo")
	assert.Len(t, worker.ListWorkerPIDs(), 1)
	worker.Stop()
	front.Stop()
	assert.Empty(t, p.ListProcesses())
}

func TestUnknownCommandOrFlagIsNamedInError(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	assertCommandFailed(t, p.Run("frobnicate"), "frobnicate")
	assertCommandFailed(t, p.Run("check", "--confg", "x"), "--confg")
}
