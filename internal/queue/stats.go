package queue

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/ticket"
)

// Outcomes are the reasons with which a ticket can finish; the empty reason is success.
// Their order, BucketBounds and the sizes below must match lua/lib/stats.lua.
var Outcomes = [...]ticket.Reason{
	"", ticket.ReasonExit, ticket.ReasonSignal, ticket.ReasonTimeout, ticket.ReasonSpawn,
	ticket.ReasonMaxBuffer, ticket.ReasonCancelled, ticket.ReasonExpired, ticket.ReasonLost, ticket.ReasonFailed,
	ticket.ReasonSuperseded, ticket.ReasonSkipped, ticket.ReasonStep, ticket.ReasonLimit,
}

// BucketBounds are the inclusive upper bounds of a Histogram's buckets.
var BucketBounds = [...]time.Duration{
	10 * time.Millisecond, 50 * time.Millisecond, 250 * time.Millisecond, time.Second, 5 * time.Second,
	30 * time.Second, 2 * time.Minute, 10 * time.Minute, time.Hour,
}

const (
	counterBytes = 8
	outcomeSlots = 15 // the stored outcome counters; those beyond Outcomes are reserved

	totalsBytes     = 38 * counterBytes
	minutesPerHour  = 60
	millisPerMinute = 60_000
)

// Histogram counts durations. Its last bucket has those above all BucketBounds.
type Histogram struct {
	Buckets [len(BucketBounds) + 1]int64
	Millis  int64 // the sum of the durations, which can overflow a time.Duration
}

// TaskStats is a task's counters since it was first registered, and the state of its ready queues.
type TaskStats struct {
	Finished      [len(Outcomes)]int64 // tickets, by their index in Outcomes
	LastSuccessAt ticket.Time          // 0 if no ticket has succeeded
	Wait, Run     Histogram            // of the attempts that have ended
	Due           int64                // the number of tickets that are due
	DueFor        time.Duration        // how long the oldest ticket at the head of a ready queue has been due
}

// countFailures returns the number of errored tickets that were not cancelled, superseded or skipped.
func (s *TaskStats) countFailures() (count int64) {
	for index, reason := range Outcomes {
		if reason.IsFailure() && reason != ticket.ReasonCancelled {
			count += s.Finished[index]
		}
	}
	return count
}

// MinuteStats is the activity of one minute.
type MinuteStats struct {
	Start         ticket.Time
	Ended, Failed int64         // tickets that succeeded and failed; cancelled, superseded and skipped ones are neither
	WaitCount     int64         // the attempts that ended
	Wait          time.Duration // the mean time from due to start of the attempts that ended
}

// GetTaskStats returns the statistics of each task, in the order of taskNames.
func (q *Queue) GetTaskStats(ctx context.Context, taskNames []string) ([]TaskStats, error) {
	reply, err := q.runScript(ctx, "get_task_stats", redis.Args{totalsBytes}.AddFlat(taskNames)...)
	allStats := make([]TaskStats, 0, len(taskNames))
	reader := newReplyReader(reply)
	for reader.hasNext() {
		task := reader.readArray()
		counters := counterReader(task.readBytes())
		stats := counters.readTotals()
		stats.Due = task.readInt64()
		stats.DueFor = time.Duration(task.readInt64()) * time.Millisecond
		allStats = append(allStats, stats)
	}
	return allStats, err
}

// GetLastHourStats returns the 60 minutes up to now, oldest first, summed over taskNames. now is a result of GetTime.
func (q *Queue) GetLastHourStats(ctx context.Context, now ticket.Time, taskNames []string) ([]MinuteStats, error) {
	keys := []any{q.keys.nonexistentKey()} // MGET needs at least one key
	for _, taskName := range taskNames {
		keys = append(keys, q.keys.statsKey(taskName))
	}
	storedStats, err := redis.ByteSlices(q.runCommand(ctx, "MGET", keys...))
	if err != nil {
		return nil, err
	}
	firstMinute := int64(now)/millisPerMinute - minutesPerHour + 1
	var sums [minutesPerHour]activity
	for _, counters := range storedStats {
		addActivityByMinute(&sums, firstMinute, counters)
	}
	minutes := make([]MinuteStats, minutesPerHour)
	for i, sum := range sums {
		meanWaitMillis := float64(sum.waitMillis) / float64(max(sum.waitCount, 1))
		minutes[i] = MinuteStats{
			Start:     ticket.Time((firstMinute + int64(i)) * millisPerMinute),
			Ended:     sum.succeeded,
			Failed:    sum.failed,
			WaitCount: sum.waitCount,
			Wait:      time.Duration(meanWaitMillis * float64(time.Millisecond)),
		}
	}
	return minutes, nil
}

// activity is the counters that are tracked by minute.
type activity struct {
	succeeded, failed     int64
	waitCount, waitMillis int64
}

// snapshot is a task's totals at the start of a minute.
type snapshot struct {
	minute int64 // since the Unix epoch
	activity
}

// addActivityByMinute adds one task's activity to sums, which begins at firstMinute. The activity of
// a minute is the difference between its snapshot and the next snapshot, or the current totals.
func addActivityByMinute(sums *[minutesPerHour]activity, firstMinute int64, counters counterReader) {
	totals := counters.readTotals()
	current := activity{
		succeeded:  totals.Finished[0],
		failed:     totals.countFailures(),
		waitCount:  sumCounts(totals.Wait.Buckets[:]),
		waitMillis: totals.Wait.Millis,
	}
	snapshots := counters.readSnapshots()
	for i, start := range snapshots {
		index := start.minute - firstMinute
		if index < 0 || index >= minutesPerHour {
			continue
		}
		end := current
		if i+1 < len(snapshots) {
			end = snapshots[i+1].activity
		}
		sum := &sums[index]
		sum.succeeded += end.succeeded - start.succeeded
		sum.failed += end.failed - start.failed
		sum.waitCount += end.waitCount - start.waitCount
		sum.waitMillis += end.waitMillis - start.waitMillis
	}
}

func sumCounts(counts []int64) int64 {
	var sum int64
	for _, count := range counts {
		sum += count
	}
	return sum
}

// counterReader reads the counters of a task's stored statistics in order. A missing counter reads as zero.
type counterReader []byte

func (r *counterReader) hasNext() bool { return len(*r) >= counterBytes }

func (r *counterReader) readCounter() int64 {
	if !r.hasNext() {
		return 0
	}
	counter := binary.BigEndian.Uint64(*r)
	*r = (*r)[counterBytes:]
	return int64(counter)
}

func (r *counterReader) readTotals() TaskStats {
	var stats TaskStats
	for i := range outcomeSlots {
		counter := r.readCounter()
		if i < len(stats.Finished) {
			stats.Finished[i] = counter
		}
	}
	stats.LastSuccessAt = ticket.Time(r.readCounter())
	stats.Wait = r.readHistogram()
	stats.Run = r.readHistogram()
	return stats
}

func (r *counterReader) readHistogram() Histogram {
	var histogram Histogram
	for i := range histogram.Buckets {
		histogram.Buckets[i] = r.readCounter()
	}
	histogram.Millis = r.readCounter()
	return histogram
}

// readSnapshots reads all that follows the totals.
func (r *counterReader) readSnapshots() []snapshot {
	var snapshots []snapshot
	for r.hasNext() {
		minute := r.readCounter()
		totals := activity{succeeded: r.readCounter(), failed: r.readCounter(), waitCount: r.readCounter(), waitMillis: r.readCounter()}
		snapshots = append(snapshots, snapshot{minute: minute, activity: totals})
	}
	return snapshots
}
