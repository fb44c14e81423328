package worker

import (
	"slices"

	"github.com/google/uuid"
)

const maxRecentTickets = 10_000

// recentTickets is a ring buffer of the tickets of a resident program's last maxRecentTickets jobs.
type recentTickets struct {
	ids         []uuid.UUID
	oldestIndex int
}

func (r *recentTickets) add(id uuid.UUID) {
	if len(r.ids) < maxRecentTickets {
		r.ids = append(r.ids, id)
		return
	}
	r.ids[r.oldestIndex] = id
	r.oldestIndex = (r.oldestIndex + 1) % maxRecentTickets
}

func (r *recentTickets) contains(ticketID string) bool {
	id, err := uuid.Parse(ticketID)
	return err == nil && slices.Contains(r.ids, id)
}
