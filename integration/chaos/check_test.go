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

// newRecord builds a record with one attempt for each word of reasons. "ok" stands for no reason.
func newRecord(job string, status ticket.Status, reasons string) *ticket.Record {
	record := &ticket.Record{Argument: []string{job}, Status: status}
	for i, reason := range strings.Fields(reasons) {
		if i > 0 {
			record.Attempts = append(record.Attempts, ticket.PastAttempt{Attempt: record.Attempt})
		}
		record.Attempt = ticket.Attempt{Number: i + 1, Reason: ticket.ZeroToNil(ticket.Reason(strings.TrimPrefix(reason, "ok")))}
	}
	return record
}

func TestFindViolationsClassifiesSingleJob(t *testing.T) {
	policies := map[string]Policy{"retried": {RetryCount: 1, LostRetryCount: 1}, "once": {}}
	retried, once := SubmitResult{Task: "retried", Accepted: true, Ticket: uuid.Nil.String()}, SubmitResult{Task: "once", Accepted: true}
	unticketed, noResponse := SubmitResult{Task: "retried", Accepted: true}, SubmitResult{Task: "retried"}
	for name, testCase := range map[string]struct {
		submitResult    SubmitResult
		events, records string
		expected        Rule
	}{
		"one run":                             {retried, "S1 E1", "end ok", ""},
		"one resident run":                    {retried, "S0 E0", "end ok", ""},
		"a lost run that finished":            {retried, "S1 S2 E1 E2", "end lost ok", ""},
		"lost before it started":              {retried, "S2 E2", "end lost ok", ""},
		"retries exhausted":                   {retried, "S1 F1 S2 F2", "error exit exit", ""},
		"lost with no retry left":             {once, "S1", "error lost", ""},
		"unticketed":                          {unticketed, "S1 E1", "", ""},
		"no response and never run":           {noResponse, "", "", ""},
		"no record":                           {retried, "S1 E1", "", LostJob},
		"stuck":                               {retried, "S1", "assigned ok", LostJob},
		"unticketed and never run":            {unticketed, "", "", LostJob},
		"no response and dropped":             {noResponse, "S1", "", LostJob},
		"end after a failure":                 {retried, "S1 F1", "end ok", FalseSuccess},
		"end by a late report":                {retried, "S1 S2 E1", "end lost ok", FalseSuccess},
		"recorded exit with no failure event": {retried, "S1 E1 S2 F2", "error exit exit", FalseFailure},
		"failed with retries left":            {retried, "S1", "error lost", FalseFailure},
		"killed by an unexpected signal":      {retried, "S1", "error signal", FalseFailure},
		"unrecorded run":                      {retried, "S1 S1 E1", "end ok", UnexplainedRun},
		"a run after a success":               {retried, "S1 S2 E2", "end ok ok", UnexplainedRun},
		"too many re-runs":                    {retried, "S1 S2 S3 E3", "end lost lost ok", UnexplainedRun},
		"too many unticketed runs":            {unticketed, "S0 S0 S0 S0 E0", "", UnexplainedRun},
		"never submitted":                     {SubmitResult{}, "S1 E1", "", UnexplainedRun},
		"twice, even with a lost run":         {once, "S1 S2 E2", "end lost ok", StartedTwice},
		"twice, with no record":               {once, "S0 E0 S0 E0", "", StartedTwice},
		"two tickets":                         {retried, "S1 E1 S1 E1", "end ok,end ok", QueuedTwice},
		"ticket differs from the response":    {SubmitResult{Task: "retried", Ticket: "other"}, "S1 E1", "end ok", ChangedResponse},
		"status differs from the response":    {SubmitResult{Task: "retried", Status: ticket.Errored}, "S1 E1", "end ok", ChangedResponse},
	} {
		observations := Observations{Policies: policies, SubmitResults: map[string]SubmitResult{"a": testCase.submitResult}}
		for event := range strings.FieldsSeq(testCase.events) {
			observations.Events = append(observations.Events, Event{Kind: EventKind(event[:1]), Job: "a", Attempt: int(event[1] - '0')})
		}
		for record := range strings.SplitSeq(testCase.records, ",") {
			if status, reasons, found := strings.Cut(record, " "); found {
				observations.Records = append(observations.Records, newRecord("a", ticket.Status(status), reasons))
			}
		}
		var expected []Rule
		if testCase.expected != "" {
			expected = []Rule{testCase.expected}
		}
		assert.Equal(t, expected, slices.Collect(maps.Keys(FindViolations(observations))), name)
	}
}

func TestFindViolationsDetectsExceededConcurrencyLimit(t *testing.T) {
	findViolations := func(events string) map[Rule][]string {
		return FindViolations(Observations{
			Policies:      map[string]Policy{"limited": {LostRetryCount: 1, ConcurrencyLimit: 1}},
			SubmitResults: map[string]SubmitResult{"a": {Task: "limited"}, "b": {Task: "limited"}},
			Records:       []*ticket.Record{newRecord("a", ticket.Ended, "lost ok"), newRecord("b", ticket.Ended, "ok")},
			Events:        parseEvents(t, strings.ReplaceAll(events, ",", "\n")),
		})
	}
	assert.Empty(t, findViolations("S a 1,S b 1,E b 1,S a 2,E a 2"), "only a lost run overlaps")
	assert.Len(t, findViolations("S a 1,S b 1,S a 2,E b 1,E a 2")[OverLimit], 1)
}

func TestFindViolationsDetectsWrongOutput(t *testing.T) {
	for stdout, expectedCount := range map[string]int{"a 1\na 2\n": 0, "": 1, "a 2\n": 1, "b 1\nb 2\n": 1, "a 1\na 1\na 2\n": 1} {
		record := newRecord("a", ticket.Ended, "ok")
		record.Stdout = &stdout
		violations := FindViolations(Observations{
			SubmitResults: map[string]SubmitResult{"a": {Task: "once", OutputLines: 2}},
			Records:       []*ticket.Record{record},
			Events:        parseEvents(t, "S a 1\nE a 1"),
		})
		assert.Len(t, violations[WrongOutput], expectedCount, "stdout %q", stdout)
	}
}
