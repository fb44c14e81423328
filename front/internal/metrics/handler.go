// Package metrics serves the queue's statistics in Prometheus's text format.
package metrics

import (
	"context"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/service"
	"workaholic/internal/api"
	"workaholic/internal/queue"
)

// estimatedBytesPerTask sizes the response buffer.
const estimatedBytesPerTask = 4096

// Handler handles the metrics endpoint.
type Handler struct {
	service *service.Service
	queue   *queue.Queue
}

// NewHandler returns the handler of the metrics endpoint.
func NewHandler(s *service.Service, q *queue.Queue) *Handler {
	return &Handler{service: s, queue: q}
}

// GetMetrics handles GET /metrics. It reports nothing about this process, so every front returns
// the same values.
func (h *Handler) GetMetrics(ctx context.Context, r auth.Request) error {
	tasks, err := h.collectTaskMetrics(ctx, r.Principal)
	if err != nil {
		return err
	}
	pools, err := h.service.ListPools(ctx, r.Principal)
	if err != nil {
		return err
	}
	e := &encoder{buffer: make([]byte, 0, estimatedBytesPerTask*(len(tasks)+1))}
	writeTaskStates(e, tasks)
	writeFinishedCounts(e, tasks)
	writeHistogram(e, "wait_seconds", "Time from due to start, of finished attempts.", tasks,
		func(t *taskMetrics) queue.Histogram { return t.Wait })
	writeHistogram(e, "run_seconds", "Time from start to stop, of finished attempts.", tasks,
		func(t *taskMetrics) queue.Histogram { return t.Run })
	writeWorkerCounts(e, pools)
	if r.Principal.CanAccessAllTasks() {
		loadErrors, err := h.service.ListLoadErrors(ctx, r.Principal)
		if err != nil {
			return err
		}
		e.beginFamily("broken_worklists", gaugeType, "Worklists whose last edit did not take effect.")
		e.writeInt("", int64(len(loadErrors)))
		usage, err := h.queue.GetMemoryUsage(ctx)
		if err != nil {
			return err
		}
		writeRedisMemory(e, usage)
	}
	r.Set(fiber.HeaderContentType, contentType)
	return r.Send(e.buffer)
}

// taskMetrics is a task with its statistics.
type taskMetrics struct {
	api.Task
	queue.TaskStats
	label string // task="NAME"
}

func (h *Handler) collectTaskMetrics(ctx context.Context, principal *auth.Principal) ([]taskMetrics, error) {
	tasks, err := h.service.ListTasks(ctx, principal)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(tasks))
	for i, task := range tasks {
		names[i] = task.Name
	}
	stats, err := h.queue.GetTaskStats(ctx, names)
	if err != nil {
		return nil, err
	}
	collected := make([]taskMetrics, len(stats))
	for i := range stats {
		collected[i] = taskMetrics{Task: tasks[i], TaskStats: stats[i], label: formatLabel("task", names[i])}
	}
	return collected, nil
}
