// Package dashboard handles the web dashboard's pages, forms and sessions. Package view renders them.
package dashboard

import (
	"workaholic/front/internal/auth"
	"workaholic/front/internal/service"
	"workaholic/internal/queue"
)

// Handler handles the dashboard's routes. Each exported method is an auth.HandlerFunc.
type Handler struct {
	service    *service.Service
	queue      *queue.Queue
	authorizer *auth.Authorizer
	usesTLS    bool
}

// NewHandler returns the handler of the dashboard. usesTLS is whether the front itself serves HTTPS.
func NewHandler(s *service.Service, q *queue.Queue, authorizer *auth.Authorizer, usesTLS bool) *Handler {
	return &Handler{service: s, queue: q, authorizer: authorizer, usesTLS: usesTLS}
}
