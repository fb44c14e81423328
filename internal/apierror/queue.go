package apierror

import "errors"

// The errors of the queue that have no parameters.
var (
	// ErrRedisFull rejects a write because Redis is at or near its memory limit.
	ErrRedisFull = New(RedisFull,
		"Redis is at or near its memory limit; delete finished or queued tickets, "+
			"or raise maxmemory (for the private Redis, raise redis.max_memory and run `workaholic reload`)")

	// ErrTicketFinished rejects the cancellation of a finished ticket.
	ErrTicketFinished = New(Conflict, "the ticket has finished already, so there is nothing to cancel")

	// ErrTicketUnfinished rejects the retry of an unfinished ticket.
	ErrTicketUnfinished = New(Conflict, "the ticket has not finished; wait for it, or cancel it first")
)

// NewUnknownPool returns the error for a pool that no running boss has.
func NewUnknownPool(name string) error {
	return New(NotFound, "no running boss has the pool %q (on that host, if you named one); see /api/worker/pools", name)
}

// NewIdempotencyConflict returns the error for an idempotency key that was used with a different request.
func NewIdempotencyConflict(key string) error {
	return New(Conflict, "the idempotency key %q belongs to a different request for this task; use a new key", key)
}

// ErrPartitionBusy rejects a retry that would conflict with another ticket.
var ErrPartitionBusy = New(Conflict,
	"cannot retry the ticket: its partition has an unfinished ticket, and the task's partition.onConflict allows only one; wait for it or cancel it")

// IsHold reports whether err, from a worker's report, means that the lease was extended and the report must be sent again.
func IsHold(err error) bool { return errors.Is(err, RedisFull) || errors.Is(err, StorageUnavailable) }

// ErrTicketIsStep rejects the retry or deletion of a workflow's step.
var ErrTicketIsStep = New(Conflict, "the ticket is a step of a workflow run; retry or delete the run, which is its parent")

// NewUnknownDependency returns the error for a dependency that does not exist or that the principal may not read.
func NewUnknownDependency(id string) error {
	return New(UnknownTicket, "dependsOn has %s, but there is no such ticket; it may have expired or been deleted", id)
}
