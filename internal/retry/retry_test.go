package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errTransient = errors.New("transient error")

// recordAttempts runs Do with an operation that fails failureCount times. It returns the time
// of each attempt, in milliseconds since the first, and the result of Do.
func recordAttempts(ctx context.Context, policy Policy, failureCount int) ([]int64, error) {
	var attemptTimes []int64
	startedAt := time.Now()
	err := Do(ctx, policy, func() error {
		attemptTimes = append(attemptTimes, time.Since(startedAt).Milliseconds())
		if len(attemptTimes) <= failureCount {
			return errTransient
		}
		return nil
	})
	return attemptTimes, err
}

func TestDoFollowsPolicy(t *testing.T) {
	const interval = 100 * time.Millisecond
	tests := map[string]struct {
		policy        Policy
		expectedTimes []int64
		expectedErr   error
	}{
		"constant interval":   {Policy{Interval: interval}, []int64{0, 100, 200, 300, 400}, nil},
		"growing interval":    {Policy{Interval: interval, MaxInterval: 2 * interval}, []int64{0, 100, 250, 450, 650}, nil},
		"non-retryable error": {Policy{Interval: interval, ShouldRetry: func(error) bool { return false }}, []int64{0}, errTransient},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				attemptTimes, err := recordAttempts(t.Context(), test.policy, 4)
				require.ErrorIs(t, err, test.expectedErr)
				assert.Equal(t, test.expectedTimes, attemptTimes)
			})
		})
	}
}

func TestDoMakesOneAttemptIfContextIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		attemptTimes, err := recordAttempts(ctx, Policy{Interval: time.Second}, 4)
		require.ErrorIs(t, err, errTransient)
		assert.Len(t, attemptTimes, 1)
	})
}
