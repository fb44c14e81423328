package chaos

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"

	"workaholic/internal/ticket"
)

// jobPair holds the observations of the jobs a and b. Unless a test edits them, a ran and then b.
type jobPair struct {
	a, b             *ticket.Record
	submitA, submitB SubmitResult
	events           string
}

func newJobPair() *jobPair {
	pair := &jobPair{
		a: newRecord("a", ticket.Ended, "ok"), b: newRecord("b", ticket.Ended, "ok"),
		submitA: SubmitResult{Task: "coalesced"}, submitB: SubmitResult{Task: "coalesced"},
		events: "S a 1,E a 1,S b 1,E b 1",
	}
	pair.a.Ticket, pair.a.CreatedAt, pair.a.StartedAt = uuid.New(), 10, new(ticket.Time(20))
	pair.b.Ticket, pair.b.CreatedAt, pair.b.StartedAt = uuid.New(), 15, new(ticket.Time(30))
	return pair
}

func (p *jobPair) supersedeA() {
	p.a.Status, p.a.Attempt, p.a.SupersededBy = ticket.Errored, ticket.Attempt{Reason: new(ticket.ReasonSuperseded)}, &p.b.Ticket
	p.events = "S b 1,E b 1"
}

func (p *jobPair) overlapRuns()      { p.events = "S a 1,S b 1,E a 1,E b 1" }
func (p *jobPair) changePartitionB() { p.submitB.Partition, p.b.Partition = "x", new("x") }
func (p *jobPair) raisePriorityB()   { p.submitB.Priority, p.b.Priority = 1, 1 }

func TestFindViolationsChecksPrioritiesAndPartitions(t *testing.T) {
	for name, testCase := range map[string]struct {
		edit     func(*jobPair)
		expected []Rule
	}{
		"consecutive runs":                {func(*jobPair) {}, nil},
		"overlap in one partition":        {(*jobPair).overlapRuns, []Rule{OverPartitionLimit}},
		"overlap of two partitions":       {func(p *jobPair) { p.overlapRuns(); p.changePartitionB() }, nil},
		"priority not recorded":           {func(p *jobPair) { p.submitA.Priority = 1 }, []Rule{ChangedScheduling}},
		"partition not recorded":          {func(p *jobPair) { p.submitA.Partition = "x" }, []Rule{ChangedScheduling}},
		"higher priority overtaken":       {(*jobPair).raisePriorityB, []Rule{PriorityInversion}},
		"higher priority submitted later": {func(p *jobPair) { p.raisePriorityB(); p.b.CreatedAt = 25 }, nil},
		"superseded":                      {(*jobPair).supersedeA, nil},
		"superseded by another partition": {func(p *jobPair) { p.supersedeA(); p.changePartitionB() }, []Rule{FalseSupersession}},
		"superseded by an older ticket":   {func(p *jobPair) { p.supersedeA(); p.b.CreatedAt = 5 }, []Rule{FalseSupersession}},
		"superseded without onConflict":   {func(p *jobPair) { p.supersedeA(); p.submitA.Task = "partitioned" }, []Rule{FalseSupersession}},
		"superseded with unrecorded run":  {func(p *jobPair) { p.supersedeA(); p.events += ",S a 1" }, []Rule{UnexplainedRun}},
		"older job of a batch started":    {func(p *jobPair) { p.submitA.HasNewerInBatch = true }, []Rule{MissedSupersession}},
	} {
		pair := newJobPair()
		testCase.edit(pair)
		violations := FindViolations(Observations{
			Policies:      policies,
			SubmitResults: map[string]SubmitResult{"a": pair.submitA, "b": pair.submitB},
			Records:       []*ticket.Record{pair.a, pair.b},
			Events:        parseEvents(t, strings.ReplaceAll(pair.events, ",", "\n")),
		})
		assert.Equal(t, testCase.expected, slices.Collect(maps.Keys(violations)), name)
	}
}
