package queue

import (
	"context"

	"github.com/google/uuid"

	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// InspectJob returns the job of a ticket's latest attempt without claiming it, and the ticket's record
// without its output. The job's Token is empty unless a remote worker holds the lease.
func (q *Queue) InspectJob(ctx context.Context, id uuid.UUID) (*protocol.Job, *ticket.Record, error) {
	reply, err := q.runReadScript(ctx, "read_job", id[:])
	if err != nil {
		return nil, nil, err
	}
	if reply == nil {
		return nil, nil, apierror.NewUnknownTicket()
	}
	reader := newReplyReader(reply)
	job := parseJob(reader.readValue(), "")
	record := parseRecord(reader.readArray()).Record
	job.Message = reader.readBytes()
	return job, record, nil
}
