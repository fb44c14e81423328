package worker

import (
	"math/rand/v2"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"workaholic/internal/protocol"
	"workaholic/internal/queue"
	"workaholic/internal/queue/queuetest"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// Redis must hold the head and the tail for any interleaving of writes, renewals and lost replies.
func TestOutputBufferStoresHeadAndTailInRedis(t *testing.T) {
	ctx := t.Context()
	q := queue.New(queuetest.StartRedis(t), "test")
	defer q.Close()
	definitions := map[string]*worklist.Definition{"a": {Policy: worklist.Policy{ResponseTimeoutSeconds: 60}}}
	_, err := q.Publish(ctx, protocol.Registration{Source: "host", Tasks: definitions})
	require.NoError(t, err)
	groups := []protocol.Group{protocol.NewGroup([]string{"a"}, "")}
	random := rand.New(rand.NewPCG(1, 1))

	for _, limit := range []int{0, 1, 2, 7, 16, 101, 1000} {
		require.NoError(t, q.Submit(ctx, []ticket.Submission{{ID: uuid.New(), Task: "a"}}))
		job, err := q.Claim(ctx, protocol.ClaimRequest{Token: protocol.NewToken("w"), Groups: groups})
		require.NoError(t, err)
		buffer := outputBuffer{limit: limit}
		var written []byte

		for range 100 {
			for range random.IntN(4) {
				offset := len(written)
				for range random.IntN(30) {
					written = append(written, byte(random.Int()))
				}
				buffer.write(written[offset:])
			}
			_, err := q.Renew(ctx, protocol.Progress{Run: job.Run, OutputLimit: limit, Output: buffer.getUnsentChunks(ticket.Stdout)})
			require.NoError(t, err)
			replyReceived := random.IntN(3) > 0
			if replyReceived {
				buffer.storedBytes = buffer.totalBytes
			}

			expected := string(written)
			if len(expected) > limit {
				retained := ticket.Output{Head: written[:limit/2], Tail: written[len(written)-(limit+1)/2:]}
				expected = retained.FormatText(int64(len(written) - limit))
			}
			record, err := q.GetRecord(ctx, job.Ticket)
			require.NoError(t, err)
			require.Equal(t, expected, *record.Stdout, "limit %d", limit)
			require.EqualValues(t, len(written), record.StdoutBytes)
			require.Equal(t, len(written) > limit, record.Truncated)
			require.LessOrEqual(t, len(buffer.head)+len(buffer.tail), 2*limit+1)
		}
	}
}
