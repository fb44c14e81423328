package integration

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// scrapeMetrics returns the samples of /metrics by series, without the prefix "workaholic_".
func scrapeMetrics(t *testing.T, client harness.Client) map[string]float64 {
	t.Helper()
	response := client.Get("/metrics")
	samples := map[string]float64{}
	require.Equal(t, http.StatusOK, response.Status, response.Body)
	for _, sample := range regexp.MustCompile(`(?m)^workaholic_(.*) (\S+)$`).FindAllStringSubmatch(response.Body, -1) {
		value, err := strconv.ParseFloat(sample[2], 64)
		require.NoError(t, err)
		require.NotContains(t, samples, sample[1])
		samples[sample[1]] = value
	}
	return samples
}

func runPromtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "promtool", args...)
	command.Stdin = strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestMetricsReportQueueStateOnEveryFront(t *testing.T) {
	t.Parallel()
	const specialTaskName = `a"} 1 \n <b>é`
	const escapedTaskLabel = `task="a\"} 1 \\n <b>é"`
	setup := harness.Setup{
		Redis: harness.StartRedis(t),
		Worklist: `{"echo": {"execFile": "echo"}, "hold": {"execFile": "./hold.sh"}, ` + strconv.Quote(specialTaskName) + `: {"execFile": "echo"},
			"flaky": {"execFile": "false", "retryCount": 1, "retryDelaySeconds": 0},
			"scheduled": {"remote": true, "schedule": {"cron": "@every 1s"}}}`,
		Config: harness.Config{"front.tokens": []harness.Config{newTokenConfig("admin", "admin"), newTokenConfig("echo", "read", "echo")}},
	}
	p, other := harness.New(t, setup), harness.New(t, setup)
	p.Credential, other.Credential = "admin-secret", "admin-secret"
	p.StartUp()
	other.StartFront()

	p.RunJob("echo")
	other.RunJob("echo")
	other.Post("/work/new", `{"data": {"taskName": "echo"}}`).RequireOK()
	p.RunJob(specialTaskName)
	p.WaitForFailure(p.Submit("flaky"), "exit")
	blocked := p.StartBlockedJob("hold")
	defer blocked.Release()
	p.PostTaskAction("pause", "echo").RequireOK()
	p.PostAction("cancel", p.Submit("echo")).RequireOK()
	p.Submit("echo")
	p.SubmitJob(harness.Job{Task: "echo", DelaySeconds: 3600})
	harness.WaitUntil(t, "a skipped scheduled run and a positive ticket age", func() bool {
		samples := scrapeMetrics(t, p.Client)
		return samples[`skipped_ticks_total{task="scheduled"}`] > 0 && samples[`oldest_ticket_age_seconds{task="echo"}`] > 0
	})

	for _, front := range []harness.Client{p.Client, other.Client} {
		samples := scrapeMetrics(t, front)
		assert.Positive(t, samples[`run_seconds_sum{task="echo"}`])
		assert.Subset(t, samples, map[string]float64{
			`finished_tickets_total{task="echo",status="end"}`:                      3,
			`finished_tickets_total{task="echo",status="error",reason="cancelled"}`: 1,
			`finished_tickets_total{task="echo",status="error",reason="exit"}`:      0,
			`finished_tickets_total{task="flaky",status="error",reason="exit"}`:     1,
			`finished_tickets_total{` + escapedTaskLabel + `,status="end"}`:         1,

			`run_seconds_count{task="flaky"}`: 2, `wait_seconds_count{task="echo"}`: 3, `run_seconds_bucket{task="echo",le="3600"}`: 3,
			`queued_tickets{task="echo"}`: 2, `due_tickets{task="echo"}`: 1, `task_paused{task="echo"}`: 1,
			`running_tickets{task="hold"}`: 1, `oldest_ticket_age_seconds{task="hold"}`: 0, `task_paused{task="hold"}`: 0,
			`task_workers{task="hold"}`: 1, `task_workers{task="scheduled"}`: 0, `broken_worklists`: 0,
			`workers{pool="default",status="busy"}`: 1, `workers{pool="default",status="idle"}`: 0,
		})
	}

	response := p.Get("/metrics")
	assert.Contains(t, response.Header.Get("Content-Type"), "text/plain; version=0.0.4")
	runPromtool(t, response.Body, "check", "metrics")

	limited := scrapeMetrics(t, p.WithCredential("echo-secret"))
	assert.EqualValues(t, 2, limited[`queued_tickets{task="echo"}`])
	for series := range limited {
		assert.Regexp(t, `^workers\{|\{task="echo"[,}]`, series)
	}

	for _, file := range []string{"../packaging/alerts.yml", "../docs/metrics.md"} {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, name := range regexp.MustCompile(`workaholic_\w+`).FindAllString(string(text), -1) {
			assert.Regexp(t, `\b`+name+`\b`, response.Body, "%s names a metric that does not exist", file)
		}
	}
}

func TestAlertRulesPassPromtool(t *testing.T) {
	t.Parallel()
	runPromtool(t, "", "check", "rules", "../packaging/alerts.yml")
	runPromtool(t, "", "test", "rules", "testdata/alerts_test.yml")
}
