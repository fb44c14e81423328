package queue

import (
	"context"
	"errors"
	"slices"

	"workaholic/internal/apierror"
)

// resolveRejectedCall returns the result of a call that was rejected with apierror.RedisFull. A repeated
// request stores nothing, so it gets its tickets or its conflict as it does when Redis has capacity.
func (q *Queue) resolveRejectedCall(ctx context.Context, call *submitCall) error {
	rejection := call.err
	isResolved, err := q.resolveDuplicates(ctx, call)
	switch {
	case err != nil:
		return err
	case isResolved:
		return call.err
	case errors.Is(rejection, apierror.ErrRedisFull):
		return q.newRedisFullError(ctx, call.byteCount)
	default:
		return rejection
	}
}

// resolveDuplicates reports whether existing idempotency keys determine the result of call, and if so stores
// the result in it. They do if every job has a key, and all exist or one belongs to a different request.
func (q *Queue) resolveDuplicates(ctx context.Context, call *submitCall) (isResolved bool, err error) {
	const valuesPerDuplicate = 3
	if slices.ContainsFunc(call.encodedJobs, func(job encodedJob) bool { return job.IdempotencyKey == "" }) {
		return false, nil
	}
	var args []any
	for _, job := range call.encodedJobs {
		args = append(args, job.Task, job.options)
	}
	reply, err := q.runScript(ctx, "find_duplicates", args...)
	if err != nil {
		return false, err
	}
	duplicates := newReplyReader(reply)
	duplicateCount := len(*duplicates) / valuesPerDuplicate
	call.err = nil
	applyDuplicates([]*submitCall{call}, duplicates)
	return call.err != nil || duplicateCount == len(call.jobs), nil
}
