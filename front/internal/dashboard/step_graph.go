package dashboard

import (
	"context"
	"errors"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/dashboard/view"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

// buildStepGraph returns the graph of record's steps, or nil if record is not a workflow run.
// A queued run has no steps before its first start, so its graph is that of the task's current definition.
func (h *Handler) buildStepGraph(ctx context.Context, principal *auth.Principal, record *ticket.Record) (*view.StepGraph, error) {
	if len(record.Steps) > 0 || record.Status != ticket.Queued {
		return view.NewRunGraph(record.Steps), nil
	}
	definition, err := h.service.GetDefinition(ctx, principal, record.TaskName)
	if errors.Is(err, apierror.UnknownTask) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return view.NewDefinitionGraph(definition.Steps), nil
}
