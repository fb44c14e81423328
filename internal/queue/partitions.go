package queue

import (
	"cmp"
	"context"
	"slices"
)

const maxListedPartitions = 20

// PartitionCounts are the unfinished tickets of one partition of a task.
type PartitionCounts struct {
	Partition        string
	Queued, Assigned int64
}

// ListPartitions returns the task's 20 partitions with the most queued tickets, largest first.
func (q *Queue) ListPartitions(ctx context.Context, taskName string) ([]PartitionCounts, error) {
	reply, err := q.runScript(ctx, "list_partitions", taskName, maxListedPartitions)
	var partitions []PartitionCounts
	for reader := newReplyReader(reply); reader.hasNext(); {
		counts := readPartitionCounts(reader.readArray())
		if counts.Queued+counts.Assigned > 0 {
			partitions = append(partitions, counts)
		}
	}
	slices.SortFunc(partitions, func(a, b PartitionCounts) int {
		return cmp.Or(cmp.Compare(b.Queued, a.Queued), cmp.Compare(a.Partition, b.Partition))
	})
	return partitions[:min(len(partitions), maxListedPartitions)], err
}

func readPartitionCounts(fields *replyReader) PartitionCounts {
	return PartitionCounts{Partition: fields.readString(), Queued: fields.readInt64(), Assigned: fields.readInt64()}
}
