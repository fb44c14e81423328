package queue

import (
	"context"

	"github.com/gomodule/redigo/redis"
	"github.com/google/uuid"

	"workaholic/internal/ticket"
)

// EnableHistory makes WaitForServer and ProcessTimers record in Redis that history is enabled.
// It must be called before either.
func (q *Queue) EnableHistory() { q.hasHistory = true }

// DeleteFromHistory makes the history writer delete a ticket that the queue no longer has.
func (q *Queue) DeleteFromHistory(ctx context.Context, id uuid.UUID) error {
	_, err := q.runScript(ctx, "delete_from_history", id[:])
	return err
}

// WatchOutbox returns a channel that is signaled when the outbox becomes non-empty. The caller must call stop.
func (q *Queue) WatchOutbox() (signals <-chan struct{}, stop func()) { return q.outboxTopic.Watch("") }

// GetOutboxSize returns the number of tickets whose changes history has yet to store.
func (q *Queue) GetOutboxSize(ctx context.Context) (int, error) {
	return redis.Int(q.runCommand(ctx, "ZCARD", q.keys.outboxKey()))
}

// ReadOutbox returns up to limit of the oldest changes that history lacks and whose version exceeds afterVersion,
// and whether there are more.
func (q *Queue) ReadOutbox(ctx context.Context, afterVersion int64, limit int) (changes []ticket.Change, hasMore bool, err error) {
	reply, err := q.runScript(ctx, "read_outbox", limit, afterVersion)
	if err == nil {
		err = resolveBlobRanges(ctx, reply, q.readArchivedRange)
	}
	if err != nil {
		return nil, false, err
	}
	reader := newReplyReader(reply)
	hasMore = reader.readBool()
	for reader.hasNext() {
		changes = append(changes, parseChange(reader.readArray()))
	}
	return changes, hasMore, nil
}

func parseChange(reader *replyReader) ticket.Change {
	change := ticket.Change{ID: reader.readUUID(), Version: reader.readInt64()}
	if reader.hasNext() {
		change.ArchivedTicket = ticket.ArchivedTicket{
			Record:     parseRecord(reader.readArray()).Record,
			Streams:    [2]ticket.Output{parseOutput(reader.readArray()), parseOutput(reader.readArray())},
			RawMessage: reader.readBytes(),
		}
		change.Files = parseManifest(reader.readBytes())
		change.Steps = parseSteps(reader.readArray())
	}
	return change
}

// AckOutbox removes changes that history has stored from the outbox, which lets their tickets expire.
func (q *Queue) AckOutbox(ctx context.Context, changes []ticket.Change) error {
	args := make([]any, 0, 2*len(changes))
	for i := range changes {
		args = append(args, changes[i].ID[:], changes[i].Version)
	}
	_, err := q.runScript(ctx, "ack_outbox", args...)
	return err
}

// GetPendingIDs returns the subset of ids that is in the outbox. Their history rows may be out of date.
func (q *Queue) GetPendingIDs(ctx context.Context, ids ...uuid.UUID) (map[uuid.UUID]bool, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	args := []any{q.keys.outboxKey()}
	for i := range ids {
		args = append(args, ids[i][:])
	}
	versions, err := redis.Values(q.runCommand(ctx, "ZMSCORE", args...))
	pending := map[uuid.UUID]bool{}
	for i, version := range versions {
		if version != nil {
			pending[ids[i]] = true
		}
	}
	return pending, err
}
