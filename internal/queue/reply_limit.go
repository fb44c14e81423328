package queue

import (
	"context"
	"slices"
)

// ReplyLimit lets a caller reserve memory before a large record or output segment is read from Redis.
type ReplyLimit struct {
	MaxBytes int                  // the size up to which a reply needs no reservation
	Reserve  func(size int) error // an error from it fails the read
}

type replyLimitKey struct{}

// WithReplyLimit returns a context that applies limit to reads of records and output.
func WithReplyLimit(ctx context.Context, limit ReplyLimit) context.Context {
	return context.WithValue(ctx, replyLimitKey{}, limit)
}

// runLimitedScript is runScript for an idempotent script that returns through limitReply.
func (q *Queue) runLimitedScript(ctx context.Context, name string, args ...any) (any, error) {
	limit, _ := ctx.Value(replyLimitKey{}).(ReplyLimit)
	reply, err := q.runScript(ctx, name, slices.Concat(args, []any{limit.MaxBytes})...)
	size, isOverLimit := reply.(int64)
	if !isOverLimit {
		return reply, err
	}
	if err := limit.Reserve(int(size)); err != nil {
		return nil, err
	}
	return q.runScript(ctx, name, slices.Concat(args, []any{0})...)
}
