// Package conductor implements Conductor's worker API on top of the queue's claim, renew and
// finish calls, so that Conductor's SDKs can run remote tasks.
package conductor

import (
	"context"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/service"
	"workaholic/internal/apierror"
	"workaholic/internal/queue"
)

// Handler handles Conductor's endpoints.
type Handler struct {
	service *service.Service
	queue   *queue.Queue
	pollers *pollerRegistry
}

// NewHandler returns the handler of Conductor's endpoints. The caller must also run PublishPollers.
func NewHandler(s *service.Service, q *queue.Queue) *Handler {
	return &Handler{service: s, queue: q, pollers: newPollerRegistry(q)}
}

// PublishPollers keeps the queue's list of this front's pollers current until ctx is done.
func (h *Handler) PublishPollers(ctx context.Context) { h.pollers.run(ctx) }

// IssueToken handles POST /api/token. It exchanges a token's name and secret for the value that
// an SDK then sends in X-Authorization.
func (h *Handler) IssueToken(_ context.Context, r auth.Request) error {
	if !r.Authorizer.HasCredentials() { // after a 404, SDKs continue without a token
		return apierror.New(apierror.NotFound, "this front has no credentials, so it issues no tokens; poll without one")
	}
	fields, err := r.DecodeFields("keySecret", "keyId")
	if err != nil {
		return err
	}
	secret, name := fields[0], fields[1]
	token, err := r.Authorizer.IssueWorkerToken(name, secret)
	if err != nil {
		return err
	}
	return r.WriteRawJSON(`{"token":"`, token, `"}`)
}
