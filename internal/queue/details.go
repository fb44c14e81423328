package queue

import (
	"context"
	"time"

	"github.com/google/uuid"

	"workaholic/internal/ticket"
)

// The limits of GetDetails.
const (
	maxInputExcerptBytes = 8 << 10
	maxRelativeCount     = 20
	inputExcerptTimeout  = time.Second
)

// GetDetails returns the start of a ticket's input, and its first dependencies and dependents.
// It returns the zero value for a ticket that is not in Redis, and does not fail if the blob store does.
func (q *Queue) GetDetails(ctx context.Context, id uuid.UUID) (ticket.Details, error) {
	reply, err := q.runScript(ctx, "read_details", id[:], maxInputExcerptBytes, maxRelativeCount)
	if err != nil {
		return ticket.Details{}, err
	}
	reader := newReplyReader(reply)
	input := ticket.InputExcerpt{Bytes: reader.readBytes(), TotalBytes: reader.readInt64()}
	if blobRange := reader.readBlobRange(); blobRange.BlobID != "" {
		input = q.readInputExcerpt(ctx, blobRange)
	}
	return ticket.Details{Input: input, Dependencies: parseRelatives(reader.readArray()), Dependents: parseRelatives(reader.readArray())}, nil
}

func (q *Queue) readInputExcerpt(ctx context.Context, blobRange ticket.BlobRange) ticket.InputExcerpt {
	ctx, cancel := context.WithTimeout(ctx, inputExcerptTimeout)
	defer cancel()
	totalBytes := blobRange.Length
	blobRange.Length = min(totalBytes, maxInputExcerptBytes)
	content, err := q.readBlobRange(ctx, blobRange.String())
	if err != nil {
		return ticket.InputExcerpt{TotalBytes: totalBytes, IsUnreadable: true}
	}
	return ticket.InputExcerpt{Bytes: content, TotalBytes: totalBytes}
}

func parseRelatives(reader *replyReader) ticket.Relatives {
	relatives := ticket.Relatives{HasMore: reader.readBool()}
	for reader.hasNext() {
		fields := reader.readArray()
		record := &ticket.Record{Ticket: fields.readUUID()}
		relatives.Items = append(relatives.Items, ticket.Relative{Name: fields.readString(), Record: record})
		if fields.hasNext() {
			record.Status, record.TaskName = parseStatusCode(fields.readString()), fields.readString()
			record.Reason = ticket.ZeroToNil(ticket.Reason(fields.readString()))
			record.IsStep, record.ParentTask = fields.readBool(), fields.readString()
		}
	}
	return relatives
}
