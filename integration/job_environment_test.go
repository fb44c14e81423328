package integration

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
	"workaholic/integration/postgrestest"
)

const printEnvironmentWorklist = `{
  "env":      {"execFile": "printenv"},
  "explicit": {"execFile": "printenv", "env": {"AWS_SECRET_ACCESS_KEY": "own", "PGPASSWORD": "own"}}
}`

// selectVariables returns the lines of envOutput that set one of names.
func selectVariables(envOutput string, names ...string) []string {
	return slices.DeleteFunc(strings.Split(envOutput, "\n"), func(line string) bool {
		name, _, _ := strings.Cut(line, "=")
		return !slices.Contains(names, name)
	})
}

func TestJobHasNoControllingTerminal(t *testing.T) {
	t.Parallel()
	for name, singleProcessGroup := range map[string]bool{"separate process groups": false, "single process group": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, harness.Setup{
				Worklist: `{"prompt": {"execFile": "cat", "args": ["/dev/tty"], "env": {"LC_ALL": "C"}, "options": {"timeout": 10000}}}`,
				Config:   harness.Config{"boss.single_process_group": singleProcessGroup},
			})
			controller, terminal, err := pty.Open()
			require.NoError(t, err)
			defer controller.Close()
			defer terminal.Close()
			command := p.NewCommand("up")
			command.Stdin = terminal
			command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
			up := p.WaitForReady(p.Launch(command))

			assert.Contains(t, p.WaitForFailure(p.Submit("prompt"), "exit").Stderr, "No such device or address")

			_, err = controller.WriteString("\x03") // Ctrl-C still reaches the boss
			require.NoError(t, err)
			assert.Zero(t, up.Wait())
		})
	}
}

func TestPWDNamesWorkingDirectoryOfJob(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	store.Put("job_1.zip", buildZip(t, zipEntry{name: "run.sh", content: "#!/bin/sh\npwd; tr '\\0' '\\n' </proc/$$/environ\n"}))
	p := harness.New(t, harness.Setup{Config: store.Config(nil), Worklist: `{
	  "default":  {"execFile": "printenv"},
	  "cwd":      {"execFile": "printenv", "options": {"cwd": "sub"}},
	  "replaced": {"execFile": "printenv", "options": {"env": {}}},
	  "bundle":   {"execFile": "run.sh", "bundle": {"name": "job", "version": "1"}}
	}`})
	p.WriteFile("sub/file", "")
	p.Env = []string{"PWD=/boss", "OLDPWD=/previous"}
	p.StartUp()

	for task, expected := range map[string][]string{"default": {"PWD=" + p.Dir}, "cwd": {"PWD=" + p.Path("sub")}, "replaced": {}} {
		assert.Equal(t, expected, selectVariables(p.RunJob(task).Stdout, "PWD", "OLDPWD"), task)
	}
	directory, variables, _ := strings.Cut(p.RunJob("bundle").Stdout, "\n")
	assert.Equal(t, []string{"PWD=" + directory}, selectVariables(variables, "PWD", "OLDPWD"))
}

// No task has a bundle, so the store is never contacted.
func TestJobInheritsAWSKeysOnlyIfStoreDoesNotUseThem(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	variables := []string{"AWS_REGION=eu-west-1", "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=secret", "AWS_SESSION_TOKEN=token"}
	for name, testCase := range map[string]struct {
		config   harness.Config
		expected []string
	}{
		"no store":              {nil, variables},
		"keys from config":      {store.Config(nil), variables},
		"keys from environment": {store.Config(harness.Config{"bundles.access_key": nil, "bundles.secret_key": nil}), variables[:1]},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, harness.Setup{Config: testCase.config, Worklist: printEnvironmentWorklist})
			p.Env = variables
			p.StartUp()
			assert.ElementsMatch(t, testCase.expected,
				selectVariables(p.RunJob("env").Stdout, "AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"))
			assert.Contains(t, p.RunJob("explicit").Stdout, "AWS_SECRET_ACCESS_KEY=own\n")
		})
	}
}

func TestJobInheritsPostgresPasswordOnlyIfHistoryDoesNotUseIt(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	urlWithoutPassword := strings.Replace(postgres.URL(), ":"+postgrestest.Password+"@", "@", 1)
	for name, testCase := range map[string]struct {
		url, password string
		expected      []string
	}{
		"password from URL":         {postgres.URL(), "other", []string{"PGPASSWORD=other"}},
		"password from environment": {urlWithoutPassword, postgrestest.Password, []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			p := harness.New(t, harness.Setup{Config: harness.Config{"history.postgres_url": testCase.url}, Worklist: printEnvironmentWorklist})
			p.Env = []string{"PGPASSWORD=" + testCase.password}
			p.StartUp()
			record := p.RunJob("env")
			assert.Equal(t, testCase.expected, selectVariables(record.Stdout, "PGPASSWORD"))
			assert.Contains(t, p.RunJob("explicit").Stdout, "PGPASSWORD=own\n")
			postgres.WaitForQuery(buildHistoryQuery(record.Ticket, "count(*)"), "1")
		})
	}
}
