package metrics

import (
	"maps"
	"slices"
	"strconv"

	"workaholic/front/internal/service"
	"workaholic/internal/protocol"
	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

// writeTaskStates writes the metrics that have one sample for each task.
func writeTaskStates(e *encoder, tasks []taskMetrics) {
	writeFamily := func(name string, kind metricType, help string, getValue func(*taskMetrics) int64) {
		e.beginFamily(name, kind, help)
		for i := range tasks {
			e.writeInt("", getValue(&tasks[i]), tasks[i].label)
		}
	}
	writeFamily("queued_tickets", gaugeType, "Tickets in the queue, delayed ones included.",
		func(t *taskMetrics) int64 { return t.Counts[ticket.Queued] })
	writeFamily("due_tickets", gaugeType, "Queued tickets that are due.",
		func(t *taskMetrics) int64 { return t.Due })
	writeFamily("running_tickets", gaugeType, "Tickets that are assigned to a worker.",
		func(t *taskMetrics) int64 { return t.Counts[ticket.Assigned] })
	writeFamily("task_workers", gaugeType, "Live workers that serve the task.",
		func(t *taskMetrics) int64 { return int64(t.Workers) })
	writeFamily("skipped_ticks_total", counterType, "Scheduled runs that were skipped because the previous ticket was unfinished.",
		func(t *taskMetrics) int64 { return t.SkippedRuns })
	writeFamily("task_paused", gaugeType, "1 while the task is paused, else 0.",
		func(t *taskMetrics) int64 { return convertBoolToInt(t.Paused) })

	e.beginFamily("last_success_timestamp_seconds", gaugeType, "When a ticket of the task last succeeded, in Unix time; 0 if none has.")
	for i := range tasks {
		e.writeSeconds("", int64(tasks[i].LastSuccessAt), tasks[i].label)
	}

	e.beginFamily("oldest_ticket_age_seconds", gaugeType, "How long the ticket at the head of the queue has been due; 0 if there is none.")
	for i := range tasks {
		e.writeSeconds("", tasks[i].DueFor.Milliseconds(), tasks[i].label)
	}
}

// writeFinishedCounts includes zero counts, since PromQL's increase() misses a series' first sample.
func writeFinishedCounts(e *encoder, tasks []taskMetrics) {
	// The labels are in the order of queue.Outcomes, whose first entry is success.
	outcomeLabels := []string{formatLabel("status", string(ticket.Ended))}
	for _, reason := range queue.Outcomes[1:] {
		outcomeLabels = append(outcomeLabels, formatLabel("status", string(ticket.Errored))+","+formatLabel("reason", string(reason)))
	}
	e.beginFamily("finished_tickets_total", counterType, "Tickets that have finished, by status and the reason of an error.")
	for i := range tasks {
		for outcome, count := range tasks[i].Finished {
			e.writeInt("", count, tasks[i].label, outcomeLabels[outcome])
		}
	}
}

func writeHistogram(e *encoder, name, help string, tasks []taskMetrics, getHistogram func(*taskMetrics) queue.Histogram) {
	var bucketLabels []string
	for _, bound := range queue.BucketBounds {
		bucketLabels = append(bucketLabels, formatLabel("le", strconv.FormatFloat(bound.Seconds(), 'f', -1, 64)))
	}
	bucketLabels = append(bucketLabels, formatLabel("le", "+Inf"))

	e.beginFamily(name, histogramType, help)
	for i := range tasks {
		task := &tasks[i]
		histogram := getHistogram(task)
		var cumulativeCount int64
		for bucket, count := range histogram.Buckets {
			cumulativeCount += count
			e.writeInt("_bucket", cumulativeCount, task.label, bucketLabels[bucket])
		}
		e.writeSeconds("_sum", histogram.Millis, task.label)
		e.writeInt("_count", cumulativeCount, task.label)
	}
}

// writeWorkerCounts sums each pool over its bosses. A host label would create a new series with
// every deployment.
func writeWorkerCounts(e *encoder, pools []protocol.PoolStatus) {
	countsByPool := map[string]map[string]int64{}
	for _, pool := range pools {
		if countsByPool[pool.Name] == nil {
			countsByPool[pool.Name] = map[string]int64{}
		}
		for _, worker := range pool.Workers {
			countsByPool[pool.Name][service.GetWorkerStatus(pool, worker)]++
		}
	}
	e.beginFamily("workers", gaugeType, "Live workers on all hosts, by pool and status.")
	for _, pool := range slices.Sorted(maps.Keys(countsByPool)) {
		for _, status := range []string{protocol.StatusIdle, protocol.StatusBusy, protocol.StatusStopping} {
			e.writeInt("", countsByPool[pool][status], formatLabel("pool", pool), formatLabel("status", status))
		}
	}
}

// writeRedisMemory writes nothing if usage is unknown, because an ACL forbids INFO.
func writeRedisMemory(e *encoder, usage queue.MemoryUsage) {
	if usage == (queue.MemoryUsage{}) {
		return
	}
	e.beginFamily("redis_memory_used_bytes", gaugeType, "The memory of Redis that counts towards its limit.")
	e.writeInt("", usage.UsedBytes)
	e.beginFamily("redis_memory_limit_bytes", gaugeType, "The maxmemory of Redis; 0 if it has none.")
	e.writeInt("", usage.LimitBytes)
	e.beginFamily("redis_full", gaugeType, "1 while new jobs are rejected because Redis is near its memory limit, else 0.")
	e.writeInt("", convertBoolToInt(usage.IsFull()))
}
