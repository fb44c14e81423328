package client

import (
	"context"
	"net/url"

	"github.com/google/uuid"

	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

// longPollSeconds is the wait parameter of one request of WaitForResult.
const longPollSeconds = "30"

// GetRecord returns the current record of the ticket id.
func (c *Client) GetRecord(ctx context.Context, id uuid.UUID) (ticket.Record, error) {
	var record ticket.Record
	err := c.Get(ctx, "/work/result", url.Values{"ticket": {id.String()}}, &record)
	return record, err
}

// GetRecordWithRetry is GetRecord, and retries transient errors.
func (c *Client) GetRecordWithRetry(ctx context.Context, id uuid.UUID) (record ticket.Record, err error) {
	err = c.Retry(ctx, func() (err error) {
		record, err = c.GetRecord(ctx, id)
		return err
	})
	return record, err
}

// WaitForResult returns the record of the ticket id once it has finished. It retries transient errors.
func (c *Client) WaitForResult(ctx context.Context, id uuid.UUID) (ticket.Record, error) {
	query := url.Values{"ticket": {id.String()}, "wait": {longPollSeconds}}
	var record ticket.Record
	for {
		err := c.Retry(ctx, func() error { return c.Get(ctx, "/work/result", query, &record) })
		if err != nil || record.Status.IsFinished() {
			return record, err
		}
	}
}

// CancelTicket cancels the ticket id. It retries transient errors.
func (c *Client) CancelTicket(ctx context.Context, id uuid.UUID) error {
	return c.Retry(ctx, func() error { return c.Post(ctx, "/work/cancel", api.TicketRequest{Ticket: id}, nil) })
}
