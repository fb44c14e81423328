package rest

import (
	"context"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
)

// ListTasks handles GET /tasks.
func (h *Handler) ListTasks(ctx context.Context, r auth.Request) error {
	summary, err := h.service.GetTaskSummary(ctx, r.Principal)
	if err != nil {
		return err
	}
	return r.WriteJSON(summary)
}

// ListPartitions handles GET /tasks/partitions.
func (h *Handler) ListPartitions(ctx context.Context, r auth.Request) error {
	task := r.Query("taskName")
	if task == "" {
		return httpapi.NewBadRequest("the request names no task; add ?taskName=")
	}
	partitions, err := h.service.ListPartitions(ctx, r.Principal, task)
	if err != nil {
		return err
	}
	return r.WriteJSON(api.PartitionsResponse{Items: partitions})
}

// TriggerTask handles POST /tasks/trigger.
func (h *Handler) TriggerTask(ctx context.Context, r auth.Request) error {
	fields, err := r.DecodeFields("taskName")
	if err != nil {
		return err
	}
	id, err := h.service.Trigger(ctx, r.Principal, fields[0])
	if err != nil {
		return err
	}
	return r.WriteJSON(api.SubmitResponse{Result: true, Ticket: id})
}

// PauseTask handles POST /tasks/pause.
func (h *Handler) PauseTask(ctx context.Context, r auth.Request) error {
	return h.setPaused(ctx, r, true)
}

// ResumeTask handles POST /tasks/resume.
func (h *Handler) ResumeTask(ctx context.Context, r auth.Request) error {
	return h.setPaused(ctx, r, false)
}

func (h *Handler) setPaused(ctx context.Context, r auth.Request, paused bool) error {
	fields, err := r.DecodeFields("taskName")
	if err != nil {
		return err
	}
	if err := h.service.SetPaused(ctx, r.Principal, fields[0], paused); err != nil {
		return err
	}
	return r.WriteOK()
}
