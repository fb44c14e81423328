package queue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"workaholic/internal/protocol"
	"workaholic/internal/worklist"
)

func TestTimeoutExcludesTheUploadOfOutputFiles(t *testing.T) {
	f := newBlobFixture(t, worklist.Policy{RetryCount: 1, TimeoutSeconds: secondsPerMinute})
	f.submitJob("a")
	job := f.claimJob("first", "", "a")
	for range 6 {
		f.advanceClock(20 * time.Second)
		stopReason, err := f.Renew(t.Context(), protocol.Progress{Run: job.Run, IsStoringFiles: true})
		require.NoError(t, err)
		require.Empty(t, stopReason)
		f.runTimers()
	}
	f.finishJob(job, failedOutcome)
	require.Equal(t, time.Minute.Milliseconds(), f.claimJob("second", "", "a").RemainingMillis)
}
