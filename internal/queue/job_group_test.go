package queue

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"workaholic/internal/queue/queuetest"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

func TestJobGroupsWithEqualOptionsKeepTheirOwnTaskAndInput(t *testing.T) {
	definition := &worklist.Definition{ResponseTimeoutSeconds: 30}
	f := newFixture(t, queuetest.StartRedis(t), map[string]*worklist.Definition{"a": definition, "longer": definition})
	var jobs []ticket.Submission
	for _, input := range []string{"", "one", ""} {
		for _, domain := range []string{"", "eu"} {
			for _, taskName := range []string{"a", "longer"} {
				jobs = append(jobs, ticket.Submission{ID: uuid.New(), Task: taskName, Domain: domain, Input: []byte(input)})
			}
		}
	}
	require.NoError(t, f.Submit(t.Context(), jobs))

	for _, expected := range jobs {
		_, taskName, err := f.GetStatus(t.Context(), expected.ID)
		require.NoError(t, err)
		require.Equal(t, expected.Task, taskName)
		actual := f.claimJob("w/"+expected.ID.String(), expected.Domain, expected.Task)
		require.Equal(t, expected.ID, actual.Ticket)
		require.Equal(t, string(expected.Input), string(actual.Input))
	}
}
