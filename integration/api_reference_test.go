package integration

import (
	"html"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestAPIReferenceCommandsRun(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{
		"echo": {"execFile": "echo"}, "deploy": {"remote": true}, "resize": {"remote": true},
		"backup": {"remote": true, "schedule": {"cron": "0 0 29 2 *"}}
	}`, Redis: harness.StartRedis(t), Config: harness.Config{"front.password": "password-secret"}})
	p.Credential = "password-secret"
	p.StartFront()
	p.WriteFile("body.bin", "content")
	for range 3 {
		p.Submit("resize")
	}
	_, operations := loadOpenAPI(t, p.Get("/openapi.json").Body) // also validates each example against its schema
	example := regexp.MustCompile(`(?s)<div class="stack" id="(\w+)">.*?<pre class="command">(.*?)</pre>.*?<pre class="response".*?>(.*?)</pre>`)
	matches := example.FindAllStringSubmatch(p.Get("/docs").Body, -1)
	require.Len(t, matches, len(operations))

	// These commands name a token, a pool or a lease that does not exist. The others succeed, or name an unknown ticket.
	expectedStatuses := map[string]string{"signIn": "401", "scale": "404", "thinInput": "404", "thinDependencies": "404", "thinFiles": "404", "thinResult": "404"}
	for _, match := range matches {
		operationID, command := match[1], html.UnescapeString(match[2])
		require.True(t, strings.HasPrefix(command, "curl '"+p.URL+"/"), command)
		shell := exec.CommandContext(t.Context(), "sh", "-c", "TOKEN="+p.Credential+"\n"+command+` -s --noproxy '*' -m 30 -w '\nstatus %{http_code}'`)
		shell.Dir = p.Dir
		output, err := shell.Output()
		require.NoError(t, err, command)
		if status, found := expectedStatuses[operationID]; found {
			assert.Regexp(t, "status "+status+"$", string(output), command)
		} else {
			assert.Regexp(t, `status 20[04]$|"code":"unknown_ticket"`, string(output), command)
		}
	}
	assert.NotContains(t, p.Get("/docs", "X-Forwarded-Host: a'<b>").Body, "a'<b>")
}
