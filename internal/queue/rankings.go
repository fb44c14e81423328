package queue

import (
	"context"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/ticket"
)

// ListLatestFailures returns up to maxCount failed tickets of taskNames without their output, the last to finish first.
// It omits cancelled, superseded and skipped tickets.
func (q *Queue) ListLatestFailures(ctx context.Context, taskNames []string, maxCount int) ([]*ticket.Record, error) {
	reply, err := q.runScript(ctx, "list_latest_failures", redis.Args{maxCount}.AddFlat(taskNames)...)
	var records []*ticket.Record
	for reader := newReplyReader(reply); reader.hasNext(); {
		record, err := q.addWaitingFor(ctx, parseRecord(reader.readArray()))
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, err
}

// Backlog is the unfinished tickets of one named partition of a task.
type Backlog struct {
	TaskName string
	PartitionCounts
}

// ListLargestBacklogs returns the maxCount named partitions of taskNames that have the most queued tickets, largest first.
func (q *Queue) ListLargestBacklogs(ctx context.Context, taskNames []string, maxCount int) ([]Backlog, error) {
	reply, err := q.runScript(ctx, "list_largest_backlogs", redis.Args{maxCount}.AddFlat(taskNames)...)
	var backlogs []Backlog
	for reader := newReplyReader(reply); reader.hasNext(); {
		fields := reader.readArray()
		backlogs = append(backlogs, Backlog{TaskName: fields.readString(), PartitionCounts: readPartitionCounts(fields)})
	}
	return backlogs, err
}
