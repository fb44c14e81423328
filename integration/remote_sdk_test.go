package integration

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// startRemoteWorker starts program with the environment variables that docs/remote-workers.md lists.
func startRemoteWorker(p *harness.Project, program string, args ...string) *harness.Process {
	cmd := exec.Command(program, args...)
	cmd.Dir = p.Dir
	cmd.Env = append(os.Environ(), "FRONT="+p.URL, "WORKAHOLIC_TOKEN="+greeterSecret,
		"CONDUCTOR_SERVER_URL="+p.URL+"/api", "CONDUCTOR_AUTH_KEY=greeter", "CONDUCTOR_AUTH_SECRET="+greeterSecret)
	return p.Launch(cmd)
}

const greeterSecret = "the-secret-of-the-greeter"

// startGreeterFront starts a front with a work token named "greeter".
func startGreeterFront(t *testing.T, worklist string) *harness.Project {
	t.Helper()
	p, _ := startFrontWithRedis(t, worklist, harness.Config{
		"front.password": "the-password-of-the-front",
		"front.tokens":   []harness.Config{{"name": "greeter", "secret": greeterSecret, "scopes": []string{"work"}}},
	})
	return p
}

// requireGreeterWorks requires that the documented worker completes a valid job and fails one that has no name.
func requireGreeterWorks(t *testing.T, p *harness.Project) {
	t.Helper()
	named := p.SubmitJob(harness.Job{Task: "greet", Input: map[string]string{"name": "Ada"}})
	unnamed := p.Submit("greet")
	assert.JSONEq(t, `{"greeting": "Hello, Ada"}`, string(p.WaitForSuccess(named).Message))
	record := p.WaitForFailure(unnamed, "failed")
	assert.Contains(t, record.Error, "name")
	assert.Equal(t, 3, record.Number)
}

func TestDocumentedPythonWorkerRunsJobs(t *testing.T) {
	t.Parallel()
	p := startGreeterFront(t, readDocsExample(t, "remote-workers.md", "json"))
	startRemoteWorker(p, "python3", "-c", readDocsExample(t, "remote-workers.md", "python"))
	requireGreeterWorks(t, p)
}

func TestConductorSDKWorkersRunJobs(t *testing.T) {
	t.Parallel()
	p := startGreeterFront(t, `{
		"flaky": {"remote": true, "retryCount": 2, "retryDelaySeconds": 0.1}, "terminal": {"remote": true, "retryCount": 2},
		"postponed": {"remote": true}, "slow": {"remote": true, "responseTimeoutSeconds": 5.99},`+readDocsExample(t, "remote-workers.md", "json")[1:])
	require.NoError(t, os.CopyFS(p.Dir, os.DirFS("testdata/conductor")))
	install := exec.Command("npm", "ci", "--legacy-peer-deps", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund")
	install.Dir = p.Dir
	output, err := install.CombinedOutput()
	require.NoError(t, err, string(output))

	slow, postponed, terminal := p.Submit("slow"), p.Submit("postponed"), p.Submit("terminal")
	flaky := p.SubmitJob(harness.Job{Task: "flaky", Argument: []string{"a"}, Input: map[string]int{"n": 1}})
	worker := startRemoteWorker(p, "node", "worker.mjs")
	p.WriteFile("greeter.mjs", readDocsExample(t, "remote-workers.md", "js"))
	startRemoteWorker(p, "node", "greeter.mjs")
	requireGreeterWorks(t, p)

	record := p.WaitForSuccess(flaky)
	assert.JSONEq(t, `{"input": {"n": 1, "argument": ["a"]}}`, string(record.Message))
	assert.Equal(t, "sent immediately\nsent with the report\n", record.Stdout)
	assert.Equal(t, "sdk", record.Worker)
	require.Len(t, record.Attempts, 2)
	assert.Equal(t, "failure 1", record.Attempts[1].Error)

	record = p.WaitForFailure(terminal, "failed")
	assert.Equal(t, "no such customer", record.Error)
	assert.Equal(t, 1, record.Number)
	assert.JSONEq(t, `{"seen": [1, 2, 3]}`, string(p.WaitForSuccess(postponed).Message))
	assert.Equal(t, 1, p.WaitForSuccess(slow).Number, "the SDK renews a lease that is shorter than the job")
	assert.NotContains(t, worker.Output(), "update failed")
}
