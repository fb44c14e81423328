package queue

import (
	"slices"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"workaholic/internal/protocol"
	"workaholic/internal/worklist"
)

func TestFinishRemovesOnlyReportedTicketsFromUnfinishedIndex(t *testing.T) {
	const ticketCount = 12
	for name, test := range map[string]struct {
		reportedIndexes []int
		hasSequenceGaps bool
	}{
		"all":                      {[]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, false},
		"oldest":                   {[]int{0, 1, 2, 3, 4, 5, 6, 7, 8}, false},
		"oldest, sequence gaps":    {[]int{0, 1, 2, 3, 4, 5, 6, 7, 8}, true},
		"oldest is unfinished":     {[]int{1, 2, 3, 4, 5, 6, 7, 8, 9}, false},
		"middle one is unfinished": {[]int{0, 1, 2, 3, 5, 6, 7, 8, 9}, false},
		"not in sequence order":    {[]int{0, 1, 2, 3, 10, 5, 6, 7, 8}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newSingleTaskFixture(t, worklist.Policy{Prefetch: ticketCount})
			var ids []uuid.UUID
			for i := range ticketCount {
				if test.hasSequenceGaps {
					f.setClock(i)
				}
				ids = append(ids, f.submitJob("a"))
			}
			request := newClaimRequest("token", "", "a")
			request.SupportsPrefetch = true
			_, err := f.TryClaim(t.Context(), *request)
			require.NoError(t, err)

			var reports []protocol.Report
			for _, index := range test.reportedIndexes {
				progress := newProgress(protocol.Run{Ticket: ids[index], Token: request.Token})
				reports = append(reports, protocol.Report{Progress: progress, Outcome: succeededOutcome})
			}
			_, err = f.Finish(t.Context(), reports, nil)
			require.NoError(t, err)

			var expectedIDs, indexedIDs []uuid.UUID
			for index, id := range ids {
				if !slices.Contains(test.reportedIndexes, index) {
					expectedIDs = append(expectedIDs, id)
				}
			}
			entries, err := redis.Values(f.sendCommand("XRANGE", f.keys.prefix+"unfinished:a", "-", "+"), nil)
			require.NoError(t, err)
			for _, entry := range entries {
				fieldAndValue := entry.([]any)[1].([]any)
				indexedIDs = append(indexedIDs, uuid.UUID(fieldAndValue[1].([]byte)))
			}
			require.Equal(t, expectedIDs, indexedIDs)
		})
	}
}
