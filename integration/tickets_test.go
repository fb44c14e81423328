package integration

import (
	"encoding/json/jsontext"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestTicketPassesThroughEachStatus(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.StartUp()

	first := p.StartBlockedJob("hold")
	second := p.Submit("echo", "hello", "world")
	assert.JSONEq(t, `"assigned"`, p.Get("/work/status?ticket="+first.Ticket).Body)
	assert.JSONEq(t, `"queue"`, p.Get("/work/status?ticket="+second).Body)
	assert.Equal(t, "worker", p.GetRecord(second).WaitingFor.Code)

	first.ReleaseAndRequireRuns(1)
	assert.Equal(t, "hello world\n", p.WaitForSuccess(second).Stdout)
	assert.JSONEq(t, `"end"`, p.Get("/work/status?ticket="+second).Body)
}

func TestRecordDescribesJobOutcome(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, harness.Setup{
		Worklist: `{"exit": {"execFile": "./exit.sh"}, "self-signal": {"execFile": "./self-signal.sh"}}`,
		Scripts:  map[string]string{"exit.sh": `echo out; echo warn >&2; exit "$1"`, "self-signal.sh": `kill -USR1 $$`},
	})
	shared.StartUp()

	t.Run("describes a success", func(t *testing.T) {
		p := shared.WithTest(t)
		record := p.RunJob("exit", "0")
		host, err := os.Hostname()
		require.NoError(t, err)
		require.NoError(t, uuid.Validate(record.Ticket))
		assert.Equal(t, "exit", record.TaskName)
		assert.Equal(t, []string{"0"}, record.Argument)
		assert.Equal(t, new(0), record.ExitCode)
		assert.Equal(t, []string{"out\n", "warn\n"}, []string{record.Stdout, record.Stderr})
		assert.Equal(t, []int{4, 5}, []int{record.StdoutBytes, record.StderrBytes})
		assert.False(t, record.Truncated)
		assert.Equal(t, 1, record.Number)
		assert.Equal(t, host+":default:1", record.Worker)
		assert.WithinRange(t, record.StartedAt, record.CreatedAt, record.FinishedAt)
	})
	t.Run("has every field, null where it does not apply", func(t *testing.T) {
		p := shared.WithTest(t)
		fields := harness.Decode[map[string]jsontext.Value](p.Get("/work/result?ticket=" + p.RunJob("exit", "0").Ticket))
		assert.Subset(t, slices.Collect(maps.Keys(fields)), strings.Fields(`ticket taskName argument status exitCode stdout
			stderr stdoutBytes stderrBytes truncated attempt worker startedAt finishedAt cpuSeconds terminatedChildren`))
		for name := range strings.FieldsSeq("reason error signal domain version message waitingFor") {
			assert.Equal(t, "null", string(fields[name]), name)
		}
		assert.Equal(t, "[]", string(fields["attempts"]))
		assert.Regexp(t, `^"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"$`, string(fields["createdAt"]))
	})
	t.Run("a nonzero exit is an error", func(t *testing.T) {
		p := shared.WithTest(t)
		record := p.WaitForFailure(p.Submit("exit", "3"), "exit")
		assert.Equal(t, "exited with code 3", record.Error)
		assert.Equal(t, new(3), record.ExitCode)
		assert.Equal(t, "warn\n", record.Stderr)
		assert.Equal(t, 1, record.Number)
		assert.Equal(t, "error", p.GetStatus(record.Ticket))
	})
	t.Run("termination by a signal is an error", func(t *testing.T) {
		p := shared.WithTest(t)
		record := p.WaitForFailure(p.Submit("self-signal"), "signal")
		assert.Equal(t, "SIGUSR1", record.Signal)
		assert.Nil(t, record.ExitCode)
	})
	t.Run("an unknown ticket has a null status and no record", func(t *testing.T) {
		p := shared.WithTest(t)
		for _, ticket := range []string{uuid.NewString(), "no-uuid"} {
			status := p.Get("/work/status?ticket=" + ticket)
			assert.Equal(t, http.StatusOK, status.Status)
			assert.JSONEq(t, "null", status.Body)
			p.Get("/work/result?ticket="+ticket).RequireError(http.StatusNotFound, "unknown_ticket")
		}
	})
}

func TestWaitParameterBlocksUntilFinishOrTimeout(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, harness.Setup{})
	shared.StartUp()

	t.Run("returns the finished record, and implies ticketing", func(t *testing.T) {
		p := shared.WithTest(t)
		response := harness.Decode[harness.SubmitResponse](p.Post("/work/new?wait=300", `{"data": {"taskName": "echo", "argument": ["hi"]}}`))
		assert.True(t, response.Result)
		assert.Equal(t, "hi\n", response.Work.Stdout)
		assert.Equal(t, p.GetRecord(response.Ticket), response.Work)
	})
	t.Run("returns the current record on timeout", func(t *testing.T) {
		p := shared.WithTest(t)
		blocked := p.StartBlockedJob("hold")
		response := harness.Decode[harness.SubmitResponse](p.Post("/work/new?wait=0.1", `{"data": {"taskName": "echo"}}`))
		assert.Equal(t, "queue", response.Work.Status)
		assert.Equal(t, "assigned", harness.Decode[harness.Record](p.Get("/work/result?wait=0.1&ticket="+blocked.Ticket)).Status)
		blocked.Release()
		assert.Equal(t, "end", harness.Decode[harness.Record](p.Get("/work/result?wait=300&ticket="+response.Ticket)).Status)
	})
}

func TestTicketsOfOneTaskStartInOrder(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{"note": {"execFile": "./note.sh"}, "hold": {"execFile": "./hold.sh"}}`,
		Scripts:  map[string]string{"note.sh": recordArgumentScript},
	})
	p.StartUp()
	blocked := p.StartBlockedJob("hold")
	var expected []string
	var last string
	for n := range 20 {
		expected = append(expected, strconv.Itoa(n))
		last = p.Submit("note", expected[n])
	}
	blocked.Release()
	p.WaitForSuccess(last)
	assert.Equal(t, expected, splitLines(p.ReadFile("notes")))
}

func TestEachJobRunsOnceAcrossHosts(t *testing.T) {
	t.Parallel()
	const clientCount, jobsPerClient = 4, 25
	setup := newRecordingSetup(harness.StartRedis(t))
	setup.Config = harness.Config{"worker.number": 2}
	hosts := []*harness.Project{harness.New(t, setup), harness.New(t, setup)}
	hosts[0].StartUp()
	hosts[1].StartUp()

	responses := make([]harness.Response, clientCount*jobsPerClient)
	var wg sync.WaitGroup
	for client := range clientCount {
		wg.Go(func() {
			for n := client * jobsPerClient; n < (client+1)*jobsPerClient; n++ {
				var err error
				responses[n], err = hosts[client%2].TrySend(http.MethodPost, "/work/new",
					`{"ticketing": true, "data": {"taskName": "note", "argument": [`+strconv.Itoa(n)+`]}}`)
				assert.NoError(t, err)
			}
		})
	}
	wg.Wait()
	require.False(t, t.Failed())

	var expected []string
	for n, response := range responses {
		expected = append(expected, strconv.Itoa(n))
		assert.Equal(t, expected[n:], hosts[0].WaitForSuccess(harness.Decode[harness.SubmitResponse](response).Ticket).Argument)
	}
	assert.ElementsMatch(t, expected, splitLines(hosts[0].ReadFile("notes")+hosts[1].ReadFile("notes")))
}
