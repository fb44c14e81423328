package testbed

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

const (
	slowLogThreshold = time.Millisecond
	slowLogLength    = 100_000
)

// ResetSlowLog empties Redis's SLOWLOG, and makes it record every command that takes slowLogThreshold or more.
func (tb *Testbed) ResetSlowLog() error {
	err := tb.redisClient.Do(tb.ctx, "CONFIG", "SET",
		"slowlog-log-slower-than", slowLogThreshold.Microseconds(), "slowlog-max-len", strconv.Itoa(slowLogLength)).Err()
	if err == nil {
		err = tb.redisClient.Do(tb.ctx, "SLOWLOG", "RESET").Err()
	}
	if err != nil {
		return fmt.Errorf("cannot reset Redis's SLOWLOG: %w", err)
	}
	return nil
}

// GetLongestCommand returns the duration of the longest command or script since ResetSlowLog, and at least slowLogThreshold.
func (tb *Testbed) GetLongestCommand() (time.Duration, error) {
	entries, err := tb.redisClient.SlowLogGet(tb.ctx, slowLogLength).Result()
	if err != nil {
		return 0, fmt.Errorf("cannot read Redis's SLOWLOG: %w", err)
	}
	durations := []time.Duration{slowLogThreshold}
	for _, entry := range entries {
		durations = append(durations, entry.Duration)
	}
	return slices.Max(durations), nil
}
