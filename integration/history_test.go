package integration

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
	"workaholic/integration/postgrestest"
)

const historyWorklist = `{
  "echo":  {"execFile": "echo"},
  "cat":   {"execFile": "cat"},
  "hold":  {"execFile": "./hold.sh"},
  "truncate":   {"execFile": "cat", "outputLimit": 8},
  "message":  {"execFile": "sh", "args": ["-c", "cat >$WORKAHOLIC_MESSAGE_FILE"], "messageFile": true},
  "binary-output": {"execFile": "sh", "args": ["-c", "printf 'o\\000\\377'; printf 'e\\000\\376' >&2; exit 3"], "retryCount": 1, "retryDelaySeconds": 0},
  "remote":   {"remote": true}
}`

// historyProject is a project with history enabled and its own Redis.
type historyProject struct {
	*harness.Project
	t     *testing.T
	redis *harness.Redis
}

func newHistoryProject(t *testing.T, postgres *harness.Postgres, config harness.Config) historyProject {
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis, Worklist: historyWorklist, Config: harness.Config{"history.postgres_url": postgres.URL(), "redis.ticket_ttl": 0.1}})
	p.Configure(config)
	return historyProject{Project: p, t: t, redis: redis}
}

// waitForTicketExpiry waits until Redis has no ticket key, so that every response comes from history.
func (h historyProject) waitForTicketExpiry() {
	h.t.Helper()
	harness.WaitForValue(h.t, "the tickets' keys", "", func() string { return strings.Join(listTicketKeys(h.redis), " ") })
}

// buildHistoryQuery returns the SQL that selects columns from the history row of ticket.
func buildHistoryQuery(ticket, columns string) string {
	return fmt.Sprintf("SELECT %s FROM workaholic_history WHERE ticket = '%s'", columns, ticket)
}

func TestHistoryReturnsSameResponsesAsRedis(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, harness.Config{"redis.ticket_ttl": -1})
	p.StartUp()
	nestedJSON := strings.Repeat("[", 9000) + strings.Repeat("]", 9000)
	binaryOutput := p.Submit("binary-output")
	truncated := p.SubmitJob(harness.Job{Task: "truncate", Input: "0123456789abcdef"})
	objectMessage := p.SubmitJob(harness.Job{Task: "message", Input: `{"z": 1e999999, "rows": 7, "nul": "a\u0000", "slash": "\\u0000"}`})
	binaryMessage := p.SubmitJob(harness.Job{Task: "message", InputBase64: []byte("m\x00\xff")})
	binaryArgument := harness.Decode[harness.SubmitResponse](p.Post("/work/new", "ticketing=true&data[taskName]=echo&data[argument][]=a%FF&data[argument][]=")).Ticket
	cancelled := p.SubmitJob(harness.Job{Task: "echo", DelaySeconds: 600})
	p.PostAction("cancel", cancelled).RequireOK()
	remote := p.Submit("remote")
	polled := harness.Decode[struct {
		ID string `json:"taskId"`
	}](p.Get("/api/tasks/poll/remote?workerid=w"))
	require.Equal(t, http.StatusOK, p.Post("/api/tasks", map[string]string{"taskId": polled.ID, "status": "FAILED", "reasonForIncompletion": "e\x00r"}).Status)
	nested := p.SubmitJob(harness.Job{Task: "message", Input: nestedJSON})
	plain := p.Submit("echo", "plain", "it's")
	tickets := []string{binaryOutput, truncated, objectMessage, binaryMessage, binaryArgument, cancelled, remote, nested, plain}
	for _, ticket := range tickets {
		p.WaitForResult(ticket)
	}

	collectResponses := func() (all []string) {
		for _, ticket := range tickets {
			for _, path := range []string{"status?", "result?", "result?wait=1&", "output?", "output?stream=stderr&follow=1&"} {
				response := p.Get("/work/" + path + "ticket=" + ticket)
				require.Equal(t, http.StatusOK, response.Status, response.Body)
				all = append(all, response.Header.Get("X-Truncated")+response.Body)
			}
		}
		return append(all, p.Get("/work/list").Body)
	}
	fromRedis := collectResponses()
	postgres.WaitForQuery("SELECT count(*) FROM workaholic_history", fmt.Sprint(len(tickets)))
	p.redis.Do("FLUSHALL")
	assert.Equal(t, fromRedis, collectResponses())

	for query, expected := range map[string]string{
		buildHistoryQuery(plain, "task, status, arguments[2], trim(stdout, E'\\n'), stdout_raw IS NULL"):     "echo|end|it's|plain it's|t",
		buildHistoryQuery(binaryOutput, "exit_code, stdout, stdout_raw, stderr_raw, attempts->0->>'reason'"): "3|o\uFFFD\uFFFD|\\x6f00ff|\\x6500fe|exit",
		buildHistoryQuery(truncated, "encode(stdout_raw, 'escape'), stdout_bytes, stdout_cut_at"):            "0123cdef|16|4",
		buildHistoryQuery(objectMessage, "message->>'rows', message->>'slash'"):                              `7|\u0000`,
		buildHistoryQuery(binaryMessage, "message_raw"):                                                      `\x6d00ff`,
		buildHistoryQuery(binaryArgument, "arguments_raw[1], cardinality(arguments_raw)"):                    `\x61ff|2`,
		buildHistoryQuery(remote, "error_raw"):                                                               `\x650072`,
	} {
		assert.Equal(t, expected, postgres.Query(query), query)
	}
}

func TestHistoryServesTicketsAfterTTL(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, harness.Config{"front.password": "owner's password", "front.tokens": []harness.Config{
		{"name": "cat", "secret": "secret of the cat token", "scopes": []string{"admin"}, "tasks": []string{"ca*"}},
	}})
	other := newHistoryProject(t, postgres, harness.Config{"environment": "other", "redis.ticket_ttl": 0.001})
	p.StartUp()
	other.StartUp()
	for _, file := range []string{"config.json", "no-such-file"} {
		p.Post("/work/new", harness.Request{Data: harness.Job{Task: "cat", Argument: []string{file}}}).RequireOK()
	}
	echo := p.RunJob("echo", "kept").Ticket
	p.waitForTicketExpiry()
	assert.Equal(t, "cat|error\necho|end", postgres.Query("SELECT task, status FROM workaholic_history ORDER BY sequence"), "an unticketed success leaves no row")
	assert.Equal(t, "kept\n", p.GetRecord(echo).Stdout)
	assert.Contains(t, p.PostAction("retry", echo).RequireError(http.StatusConflict, "conflict"), "submit the job again")
	p.PostAction("cancel", echo).RequireError(http.StatusConflict, "conflict")

	for name, client := range map[string]harness.Client{"a token for other tasks": p.WithCredential("secret of the cat token"), "another environment": other.Client} {
		assert.Empty(t, client.GetStatus(echo), name)
		assert.NotContains(t, getTicketIDs(client.ListRecords("")), echo, name)
		client.Get("/work/result?ticket="+echo).RequireError(http.StatusNotFound, "unknown_ticket")
		client.Get("/work/output?ticket="+echo).RequireError(http.StatusNotFound, "unknown_ticket")
		client.PostAction("delete", echo).RequireError(http.StatusNotFound, "unknown_ticket")
	}
	assert.Len(t, p.WithCredential("secret of the cat token").ListRecords(""), 1)

	blocked := other.StartBlockedJob("hold")
	followed := other.FollowOutput(blocked.Ticket)
	blocked.Release()
	output, err := io.ReadAll(followed)
	require.NoError(t, err)
	assert.Equal(t, other.WaitForSuccess(blocked.Ticket).Stdout, string(output))

	p.PostAction("delete", echo).RequireOK()
	assert.Empty(t, p.GetStatus(echo))
	assert.Len(t, p.ListRecords(""), 1)
	postgres.WaitForQuery(buildHistoryQuery(echo, "count(*)"), "0")
	p.PostAction("delete", echo).RequireError(http.StatusNotFound, "unknown_ticket")
	p.PostAction("retry", uuid.NewString()).RequireError(http.StatusNotFound, "unknown_ticket")
	p.waitForTicketExpiry()
}

func TestListMergesRedisAndHistory(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, nil)
	p.StartBoss()
	p.StartFront()
	defaultTTLProject := harness.New(t, harness.Setup{Redis: p.redis, Worklist: historyWorklist, Config: harness.Config{"history.postgres_url": postgres.URL()}})
	defaultTTLProject.StartFront()

	var all, failed, queued []string
	for range 5 {
		inHistory := p.Submit("cat", "no-such-file")
		inBothStores := defaultTTLProject.Submit("echo")
		inRedis := p.Submit("remote")
		all = append(all, inHistory, inBothStores, inRedis)
		failed = append(failed, inHistory)
		queued = append(queued, inRedis)
	}
	postgres.WaitForQuery("SELECT count(*) FROM workaholic_history", "10")
	harness.WaitForValue(t, "the failures in Redis", 0, func() int { return p.GetTask("cat").Counts["error"] })
	for query, expected := range map[string][]string{"": all, "status=error": failed, "task=cat": failed, "status=queue": queued, "task=cat&status=end": nil} {
		expected = slices.Clone(expected)
		slices.Reverse(expected)
		for _, limit := range []int{1, 2, 4, 100} {
			assert.Equal(t, expected, getTicketIDs(p.ListRecords(fmt.Sprintf("%s&limit=%d", query, limit))), "%s by %d", query, limit)
		}
	}
}

func TestRetentionDeletesOnlyOldRows(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, harness.Config{"history.retention_days": 30})
	up := p.StartUp()
	recent := p.RunJob("echo").Ticket
	p.waitForTicketExpiry()
	up.Stop()
	postgres.Query(`
		INSERT INTO workaholic_history (environment, ticket, sequence, task, status, arguments, attempt, created_at, finished_at, cpu_seconds, stdout, stderr, stdout_bytes, stderr_bytes)
		SELECT environment, gen_random_uuid(), n, 'old', 'end', '{}', 1, now() - interval '99 days', now() - days * interval '1 day', 0, '', '', 0, 0
		FROM (VALUES ('default', 31, 2500), ('default', 29, 2), ('other', 31, 4)) kinds(environment, days, rows), generate_series(1, rows) n`)
	p.StartUp()
	postgres.WaitForQuery("SELECT environment, count(*) FROM workaholic_history GROUP BY 1 ORDER BY 1", "default|3\nother|4")
	assert.Equal(t, "end", p.GetStatus(recent))
}

func TestCheckReportsPostgresErrors(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := harness.New(t, harness.Setup{Config: harness.Config{"history.postgres_url": postgres.URL()}})
	assert.Zero(t, p.Run("check").Code)
	assert.Equal(t, "t", postgres.Query("SELECT to_regclass('workaholic_history') IS NULL"), "check changes nothing")

	assertCheckFails := func(url, expectedError string) {
		p.Configure(harness.Config{"history.postgres_url": url})
		result := p.Run("check")
		assert.Equal(t, 1, result.Code)
		assert.Contains(t, result.Stderr, expectedError)
		assert.NotContains(t, result.Stdout+result.Stderr, postgrestest.Password)
	}
	replaceInURL := func(old, changed string) string { return strings.Replace(postgres.URL(), old, changed, 1) }
	assertCheckFails(replaceInURL("@", "-not@"), "password authentication failed")
	assertCheckFails(replaceInURL("@", "%zz@"), "history.postgres_url")
	assertCheckFails(replaceInURL("workaholic:", "workaholic:1/"), "percent-encode")
	assertCheckFails(replaceInURL("workaholic:", "workaholic:a@"), "percent-encode")
	assertCheckFails(replaceInURL("disable", "invalid"), "history.postgres_url")
	assertCheckFails(replaceInURL("postgres://", "mysql://"), "must be a URL")
	postgres.Query("CREATE USER guest PASSWORD '" + postgrestest.Password + "'; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
	assertCheckFails(replaceInURL("workaholic:", "guest:"), "grant it CREATE")

	postgres.Query("CREATE TABLE workaholic_history (); COMMENT ON TABLE workaholic_history IS 'Workaholic history, schema 99'")
	assertCheckFails(postgres.URL(), "has schema 99")
	up := p.StartUp()
	ticket := p.RunJob("echo").Ticket
	up.WaitForOutput("has schema 99")
	postgres.Query("DROP TABLE workaholic_history")
	postgres.WaitForQuery(buildHistoryQuery(ticket, "status"), "end")
	assert.Zero(t, p.Run("check").Code)
}
