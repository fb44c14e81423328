package queue

import (
	"bytes"
	"context"

	"github.com/gomodule/redigo/redis"
	"github.com/google/uuid"

	"workaholic/internal/ticket"
)

// ticketHeaderEnd is the last offset of a packed ticket's version, status code, the longest task name and a NUL.
// It is a string so that redigo need not format it for each call.
const ticketHeaderEnd = "202"

// statusCodes are the statuses as lua/lib/ticket.lua stores them.
var statusCodes = map[ticket.Status]string{ticket.Queued: "q", ticket.Assigned: "a", ticket.Ended: "e", ticket.Errored: "x"}

// parseStatusCode returns "" for an unknown code.
func parseStatusCode(code string) ticket.Status {
	for _, status := range ticket.Statuses {
		if statusCodes[status] == code {
			return status
		}
	}
	return ""
}

// statusCall is one call of GetStatus in a batch.
type statusCall struct {
	key    []byte
	header []byte // empty if there is no such ticket
	err    error
}

// GetStatus returns a ticket's status and task name. Both are empty if there is no such ticket.
// Concurrent calls share one round trip, which no single caller's context can cancel.
func (q *Queue) GetStatus(_ context.Context, id uuid.UUID) (status ticket.Status, taskName string, err error) {
	call := &statusCall{key: q.keys.ticketKey(id)}
	q.statusBatcher.do(call, 0) // Redis needs so little time that an overlap gains nothing
	if call.err != nil || len(call.header) == 0 {
		return "", "", call.err
	}
	name, _, _ := bytes.Cut(call.header[2:], []byte{0})
	return parseStatusCode(string(call.header[1:2])), string(name), nil
}

func (q *Queue) executeStatusCalls(_ int, calls []*statusCall) {
	_, err := q.pool.Execute(context.Background(), func(conn redis.Conn) (any, error) {
		return nil, readTicketHeaders(conn, calls)
	})
	for _, call := range calls {
		call.err = err
	}
}

// readTicketHeaders sets the header of each call, in one pipeline.
func readTicketHeaders(conn redis.Conn, calls []*statusCall) error {
	for _, call := range calls {
		_ = conn.Send("GETRANGE", call.key, "0", ticketHeaderEnd) // Flush returns the same error
	}
	if err := conn.Flush(); err != nil {
		return err
	}
	for _, call := range calls {
		header, err := redis.Bytes(conn.Receive())
		if err != nil {
			return err
		}
		call.header = header
	}
	return nil
}
