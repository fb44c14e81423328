package queue

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"workaholic/internal/apierror"
)

// DescribeFullMemory returns, for a usage that IsFull, what holds the memory and how to free it.
// The text names tasks, so it is only for the operator.
func (q *Queue) DescribeFullMemory(ctx context.Context, usage MemoryUsage) (string, error) {
	breakdown, err := q.getMemoryBreakdown(ctx)
	if err != nil {
		return "", err
	}
	report := memoryReport{usage: usage, breakdown: breakdown, isPrivate: q.isPrivateRedis, includesTaskNames: true}
	return report.formatMessage(), nil
}

// newRedisFullError returns the error for a rejected request of requestBytes. It names no task, since
// the client's token may not cover it. Without the figures, it returns apierror.ErrRedisFull.
func (q *Queue) newRedisFullError(ctx context.Context, requestBytes int64) error {
	usage, err := q.GetMemoryUsage(ctx)
	if err != nil || usage.LimitBytes == 0 {
		return apierror.ErrRedisFull
	}
	breakdown, err := q.getMemoryBreakdown(ctx)
	if err != nil {
		return apierror.ErrRedisFull
	}
	report := memoryReport{usage: usage, breakdown: breakdown, isPrivate: q.isPrivateRedis, requestBytes: requestBytes}
	return apierror.New(apierror.RedisFull, "%s", report.formatMessage())
}

// memoryReport is the data of a message about a full Redis.
type memoryReport struct {
	usage             MemoryUsage
	breakdown         memoryBreakdown
	requestBytes      int64 // of the rejected request, or 0
	isPrivate         bool
	includesTaskNames bool
}

func (r memoryReport) formatMessage() string {
	setting, raiseLimit := "maxmemory", "raise maxmemory (CONFIG SET maxmemory)"
	if r.isPrivate {
		setting, raiseLimit = "redis.max_memory", "raise redis.max_memory and run `workaholic reload`"
	}
	cause := fmt.Sprintf("new jobs are rejected from %d%%", highWatermarkPercent)
	if !r.usage.IsFull() && r.usage.UsedBytes+r.requestBytes > r.usage.LimitBytes {
		cause = "the request needs " + formatBytes(r.requestBytes)
	}
	return fmt.Sprintf("Redis uses %s of its %s of %s, and %s. Finished tickets hold %s, unfinished tickets %s, and other data %s. "+
		"To make memory available, %s, or %s",
		formatBytes(r.usage.UsedBytes), setting, formatBytes(r.usage.LimitBytes), cause,
		r.formatTicketMemory(r.breakdown.finished), r.formatTicketMemory(r.breakdown.unfinished), formatBytes(r.getOtherBytes()),
		raiseLimit, r.selectRemedy())
}

// getOtherBytes returns the memory of other environments and applications, and Redis's own.
func (r memoryReport) getOtherBytes() int64 {
	return max(0, r.usage.UsedBytes-r.breakdown.finished.byteCount-r.breakdown.unfinished.byteCount)
}

func (r memoryReport) formatTicketMemory(memory ticketMemory) string {
	if memory.ticketCount == 0 {
		return formatBytes(0)
	}
	details := fmt.Sprintf("count: %d", memory.ticketCount)
	if r.includesTaskNames {
		largestTask := slices.MaxFunc(slices.Sorted(maps.Keys(memory.bytesByTask)), func(a, b string) int {
			return cmp.Compare(memory.bytesByTask[a], memory.bytesByTask[b])
		})
		details += fmt.Sprintf("; largest task: %q with %s", largestTask, formatBytes(memory.bytesByTask[largestTask]))
	}
	return fmt.Sprintf("about %s (%s)", formatBytes(memory.byteCount), details)
}

// selectRemedy returns the action that frees the largest part of the memory.
func (r memoryReport) selectRemedy() string {
	finishedBytes, unfinishedBytes := r.breakdown.finished.byteCount, r.breakdown.unfinished.byteCount
	switch {
	case r.requestBytes > r.usage.UsedBytes && !r.usage.IsFull():
		return "send a smaller request"
	case r.getOtherBytes() > max(finishedBytes, unfinishedBytes):
		return "reduce the other data: that of other environments and applications, and Redis's own buffers"
	case unfinishedBytes > finishedBytes:
		return "delete queued tickets (`workaholic list --status queue`, `workaholic delete TICKET`); " +
			"a job that runs frees its input at once only if it has no ticketing"
	}
	remedy := "delete finished tickets (`workaholic list --status end` or `--status error`, `workaholic delete TICKET`); " +
		"a lower redis.ticket_ttl applies only to new tickets"
	if r.breakdown.outboxLength > 0 {
		remedy += fmt.Sprintf(", and none expires before the history in PostgreSQL has it (pending rows: %d)", r.breakdown.outboxLength)
	}
	return remedy
}

func formatBytes(byteCount int64) string { return humanize.IBytes(uint64(byteCount)) }
