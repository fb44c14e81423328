package service

import (
	"context"

	"workaholic/front/internal/auth"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

// CheckPing returns an error if no delivery could start the task, which reveals a mistake while a webhook is being set up.
func (s *Service) CheckPing(ctx context.Context, principal *auth.Principal, task string) error {
	definition, err := s.GetDefinition(ctx, principal, task)
	if err != nil {
		return err
	}
	if err := definition.ValidateDeliveries(); err != nil {
		return apierror.New(apierror.BadArguments, "%v", err)
	}
	return nil
}

// ApplyHookRules sets the arguments of a delivery's job from its payload. If the task's hook ignores
// the delivery, it returns a description of the unmet rule instead.
func (s *Service) ApplyHookRules(ctx context.Context, principal *auth.Principal, job *ticket.Submission) (unmetRule string, err error) {
	definition, err := s.GetDefinition(ctx, principal, job.Task)
	if err != nil || definition.Hook == nil {
		return "", err
	}
	lookup, unmetRule := newPayload(job.Input, job.Request.InputIsJSON).matchHook(definition.Hook, job.Request.Event)
	if unmetRule != "" {
		return unmetRule, nil
	}
	if job.Request.Arguments, err = definition.Hook.BuildArguments(lookup); err != nil {
		return "", apierror.New(apierror.BadArguments, "%v; narrow hook.events or hook.match, or correct the template", err)
	}
	return "", ValidateSubmission(job)
}
