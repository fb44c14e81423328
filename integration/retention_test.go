package integration

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// listTicketKeys returns the keys in redis that belong to tickets.
func listTicketKeys(redis *harness.Redis) []string {
	return harness.FilterTicketKeys(redis.ListKeys())
}

func TestTicketTTLStartsWhenJobFinishes(t *testing.T) {
	t.Parallel()
	const ttl = time.Second
	p := harness.New(t, harness.Setup{Config: harness.Config{"redis.ticket_ttl": ttl.Seconds()}})
	p.StartUp()
	running := p.StartBlockedJob("hold")
	queued := p.SubmitBlockedJob("hold")
	harness.AssertHoldsFor(t, 2*ttl, "unfinished tickets are kept", func() bool {
		return p.GetStatus(running.Ticket) == "assigned" && p.GetStatus(queued.Ticket) == "queue"
	})

	running.Release()
	queued.WaitForRun(1)
	released := time.Now()
	queued.Release()
	p.WaitForStatus(queued.Ticket, "")
	assert.GreaterOrEqual(t, time.Since(released), ttl)
	p.Get("/work/result?ticket="+queued.Ticket).RequireError(http.StatusNotFound, "unknown_ticket")
}

func TestExpiredTicketLeavesNoKeys(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis, Config: harness.Config{"redis.ticket_ttl": 0.2}})
	p.StartUp()
	blocked := p.StartBlockedJob("hold")
	tickets := []string{
		blocked.Ticket,
		p.SubmitJob(harness.Job{Task: "cat", Input: strings.Repeat("data ", 50_000)}),
		p.Submit("cat", "no-such-file"),
		p.Submit("echo"),
	}
	p.Post("/work/new", `{"data": {"taskName": "cat", "argument": ["no-such-file"], "input": "unticketed"}}`)
	require.NotEmpty(t, listTicketKeys(redis))

	harness.Kill(t, blocked.WaitForRun(1).Worker, syscall.SIGKILL)
	blocked.WaitForRun(2)
	blocked.Release()
	harness.WaitForValue(t, "the tickets' keys", "", func() string { return strings.Join(listTicketKeys(redis), " ") })

	for _, key := range redis.ListKeys() {
		dump, _ := redis.Do("DUMP", key).([]byte)
		for _, ticket := range tickets {
			id := uuid.MustParse(ticket)
			assert.NotContains(t, key+string(dump), string(id[:]), "%q still references a ticket", key)
		}
	}
}

func TestOnlyFailuresAreKeptWithoutTicketing(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t)
	p := harness.New(t, harness.Setup{Redis: redis})
	p.StartUp()
	kept := p.RunJob("cat").Ticket
	listStoredTickets := func() (tickets []string) {
		for _, key := range redis.ListKeys() {
			if raw, found := strings.CutPrefix(key, "wh:{default}:@"); found {
				tickets = append(tickets, uuid.UUID([]byte(raw)).String())
			}
		}
		return tickets
	}

	for _, file := range []string{"config.json", "no-such-file"} {
		response := p.Post("/work/new", harness.Request{Data: harness.Job{Task: "cat", Argument: []string{file}}})
		assert.JSONEq(t, `{"result": true}`, response.Body)
	}
	last := p.RunJob("cat").Ticket
	others := slices.DeleteFunc(listStoredTickets(), func(ticket string) bool { return ticket == kept || ticket == last })
	require.Len(t, others, 1)
	assert.Equal(t, []string{"no-such-file"}, p.WaitForFailure(others[0], "exit").Argument)
}

func TestNegativeTTLKeepsTickets(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Config: harness.Config{"redis.ticket_ttl": -1}})
	p.StartUp()
	ticket := p.RunJob("echo").Ticket
	harness.AssertHoldsFor(t, 1500*time.Millisecond, "the ticket is kept", func() bool { return p.GetStatus(ticket) == "end" })
}
