// Package rest handles the JSON API for clients: submissions, webhooks, tickets, tasks and pools.
package rest

import (
	"workaholic/front/internal/service"
	"workaholic/internal/queue"
)

// Handler handles the REST endpoints. Each exported method is an auth.HandlerFunc.
type Handler struct {
	service *service.Service
	queue   *queue.Queue
}

// NewHandler returns the handler of the REST endpoints.
func NewHandler(s *service.Service, q *queue.Queue) *Handler {
	return &Handler{service: s, queue: q}
}
