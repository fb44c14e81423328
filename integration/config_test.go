package integration

import (
	"encoding/json/jsontext"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestConfigFilesAcceptBOMAndCRLF(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	toWindowsText := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	p.WriteFile("config.json", toWindowsText(fmt.Sprintf(`{
	  // The port is a string.
	  "front": {"port": "%d",},
	  "worker": {"number": "2", "sleeptime": 100},
	}
	`, p.Port)))
	p.WriteFile("worklist.json", toWindowsText(`{
	  "show": {"execFile": "printenv", "args": ["FIRST", "SECOND"], "env_file": "job.env"}, // a comment
	}
	`))
	p.WriteFile("job.env", toWindowsText("FIRST=1\nSECOND=2\n"))
	p.StartUp().WaitForWorkers(2)
	assert.Equal(t, "1\n2\n", p.RunJob("show").Stdout)
}

func TestYAMLConfigResolvesPathsRelativeToItsDirectory(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.WriteFile("etc/settings.yaml", fmt.Sprintf(
		"worklist: tasks/list.json\nstate_dir: ../var\nfront:\n  port: %d\nworker:\n  number: 1\nlog:\n  format: json\n", p.Port))
	p.WriteFile("etc/tasks/list.json", `{"pwd": {"execFile": "pwd"}}`)
	up := p.StartUp("--config", "etc/settings.yaml")
	assert.Equal(t, p.Path("etc/tasks")+"\n", p.RunJob("pwd").Stdout)
	assert.Equal(t, up.PID, p.WaitForPID("var/up.pid"))
	up.Stop()
	for _, line := range splitLines(up.Output()) {
		assert.True(t, jsontext.Value(line).IsValid(), "not JSON: %s", line)
	}
}

func TestEnvironmentOverridesConfigExceptKubernetesServiceVariables(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Config: harness.Config{"worker.number": 1}})
	serviceURL := fmt.Sprintf("tcp://127.0.0.1:%d", harness.ReservePort(t))
	p.Env = []string{
		"WORKAHOLIC_WORKER_NUMBER=2",
		"WORKAHOLIC_REDIS_PORT=" + serviceURL, "WORKAHOLIC_FRONT_PORT=" + serviceURL,
		"WORKAHOLIC_PORT=" + serviceURL, "WORKAHOLIC_REDIS_SERVICE_HOST=127.0.0.1",
	}
	p.StartUp().WaitForWorkers(2)
	p.RunJob("echo")
	assert.True(t, harness.IsAlive(p.GetPrivateRedisPID()))
}

func TestInvalidConfigPreventsStartup(t *testing.T) {
	t.Parallel()
	for key, value := range map[string]any{
		"front.prot":     8007,
		"workers":        4,
		"front.port":     "eighty",
		"redis.port":     70000,
		"front.password": "<insert_password>",
		"worker.number":  1025,
		"log.level":      "verbose",
	} {
		t.Run(key, func(t *testing.T) {
			p := harness.New(t, harness.Setup{Config: harness.Config{key: value}})
			assertCommandFailed(t, p.Run("up"), append(strings.Split(key, "."), "config.json")...)
			assert.NoDirExists(t, p.Path(".workaholic"))
		})
	}
	t.Run("environment variable", func(t *testing.T) {
		p := harness.New(t, harness.Setup{Env: []string{"WORKAHOLIC_WORKER_NUMBER=many"}})
		assertCommandFailed(t, p.Run("up"), "WORKAHOLIC_WORKER_NUMBER")
	})
	t.Run("malformed or missing file", func(t *testing.T) {
		p := harness.New(t, harness.Setup{})
		p.WriteFile("config.json", `{"front": {"password": "s3cr3t" "port": 1}}`)
		assertCommandFailed(t, p.Run("check"), "config.json")
		assertCommandFailed(t, p.Run("check", "--config", "absent.json"), "absent.json")
		assert.NotContains(t, p.ReadLogs(), "s3cr3t")
	})
}
