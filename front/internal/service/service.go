// Package service has the operations that the front's handlers share. It validates submissions,
// and restricts tasks, tickets and pools to those that a principal can access.
package service

import (
	"context"

	"github.com/google/uuid"

	"workaholic/internal/history"
	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

// TicketStore reads and changes tickets: in the queue, or in the queue with history as its fallback.
type TicketStore interface {
	GetStatus(ctx context.Context, id uuid.UUID) (status ticket.Status, task string, err error)
	GetRecord(ctx context.Context, id uuid.UUID) (*ticket.Record, error)
	GetSummary(ctx context.Context, id uuid.UUID) (*ticket.Record, error)
	WaitForResult(ctx context.Context, id uuid.UUID) (*ticket.Record, error)
	ReadOutput(ctx context.Context, id uuid.UUID, query ticket.OutputQuery, visit func(queue.OutputSegment) error) error
	ListRecords(ctx context.Context, params queue.ListParams) (records []*ticket.Record, nextCursor int64, err error)
	Cancel(ctx context.Context, id uuid.UUID) error
	Retry(ctx context.Context, id uuid.UUID) error
	Delete(ctx context.Context, id uuid.UUID) error
	ApplyBulk(ctx context.Context, request queue.BulkRequest) (queue.BulkResult, error)
}

// Service performs operations on behalf of a principal. To a principal, a task or ticket that it
// cannot access is indistinguishable from one that does not exist.
type Service struct {
	// Tickets checks no access. Pass it only IDs that ResolveTicket or Submit has returned.
	Tickets TicketStore

	queue *queue.Queue
}

// New returns a service on q. historyStore is nil if history is not configured.
func New(q *queue.Queue, historyStore *history.Store) *Service {
	if historyStore == nil {
		return &Service{Tickets: q, queue: q}
	}
	return &Service{Tickets: historyStore.NewFallbackReader(q), queue: q}
}
