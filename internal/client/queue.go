package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/retry"
	"workaholic/internal/ticket"
)

const (
	// queueRequestTimeout exceeds the time for which the front waits for Redis.
	queueRequestTimeout = 15 * time.Second

	serverPollInterval = 250 * time.Millisecond

	// maxOutputBytesPerRequest keeps a request under api.MaxBodyBytes, in base64 and with a job's message.
	maxOutputBytesPerRequest = 3 << 20
)

// Queue implements the queue operations of a thin worker and its boss through a front.
// As with a direct Redis connection, cancelling a context ends a wait but does not interrupt a request.
type Queue struct {
	*Client
}

// postWithTimeout is Post under queueRequestTimeout. It ignores the cancellation of ctx.
func (q Queue) postWithTimeout(ctx context.Context, path string, body, result any) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), queueRequestTimeout)
	defer cancel()
	return q.Post(ctx, path, body, result)
}

// WaitForServer waits until the front is available or ctx is done. It fails if the front rejects the credential.
func (q Queue) WaitForServer(ctx context.Context) error {
	var logOnce sync.Once
	err := retry.Do(ctx, retry.Policy{Interval: serverPollInterval, ShouldRetry: isUnavailable}, func() error {
		// A registration without tasks changes nothing.
		_, err := q.Publish(ctx, protocol.Registration{Source: "probe"})
		if isUnavailable(err) {
			logOnce.Do(func() { slog.Warn("waiting for the front", "error", err) })
		}
		return err
	})
	if errors.Is(err, apierror.NotFound) {
		return fmt.Errorf("the front has no endpoints for workers under %s; give its address without /api or another path", q.baseURL)
	}
	return err
}

// Publish registers the tasks of a worklist, and reports whether the queue has them.
func (q Queue) Publish(ctx context.Context, registration protocol.Registration) (known bool, err error) {
	var response api.PublishResponse
	err = q.postWithTimeout(ctx, api.PathPublish, registration, &response)
	return response.Known, err
}

// Heartbeat reports the current state of a boss, and returns its desired state.
func (q Queue) Heartbeat(ctx context.Context, heartbeat protocol.Heartbeat) (protocol.DesiredState, error) {
	var desired protocol.DesiredState
	err := q.postWithTimeout(ctx, api.PathHeartbeat, heartbeat, &desired)
	return desired, err
}

// Recover releases the jobs of a worker or boss that has exited.
func (q Queue) Recover(ctx context.Context, request protocol.RecoverRequest) error {
	return q.postWithTimeout(ctx, api.PathRecover, request, nil)
}

// Claim waits for a job. It returns a nil job if ctx is done or api.ClaimTimeout elapses first.
func (q Queue) Claim(ctx context.Context, request protocol.ClaimRequest) (*protocol.Job, error) {
	requestCtx, cancel := context.WithTimeout(ctx, api.ClaimTimeout+queueRequestTimeout)
	defer cancel()
	var response api.ClaimResponse
	err := q.Post(requestCtx, api.PathClaim, request, &response)
	if ctx.Err() != nil {
		// If the front granted a job whose response was lost, the next claim or the boss recovers it.
		return response.Job, nil
	}
	return response.Job, err
}

// Renew extends a lease and sends output. It returns the reason to stop the run, or "" if the run may continue.
func (q Queue) Renew(ctx context.Context, progress protocol.Progress) (ticket.Reason, error) {
	if err := q.sendExcessOutput(ctx, &progress); err != nil {
		return "", err
	}
	var response api.RenewResponse
	err := q.postWithTimeout(ctx, api.PathRenew, progress, &response)
	if response.Superseded {
		return ticket.ReasonSuperseded, err
	}
	return response.StopReason, err
}

// sendExcessOutput sends leading chunks of progress.Output in renewals, and removes them from
// it, until the remainder fits in one request.
func (q Queue) sendExcessOutput(ctx context.Context, progress *protocol.Progress) error {
	for {
		head, tail := splitChunks(progress.Output, maxOutputBytesPerRequest)
		if tail == nil {
			return nil
		}
		renewal := *progress
		renewal.Output, renewal.LiveMessage = head, nil
		if err := q.postWithTimeout(ctx, api.PathRenew, renewal, nil); err != nil {
			return err
		}
		progress.Output = tail
	}
}

// splitChunks splits chunks after maxBytes bytes, without modifying them. The tail is nil if all bytes fit.
func splitChunks(chunks []protocol.Chunk, maxBytes int) (head, tail []protocol.Chunk) {
	remainingBytes := maxBytes
	for i, chunk := range chunks {
		if len(chunk.Bytes) <= remainingBytes {
			remainingBytes -= len(chunk.Bytes)
			continue
		}
		prefix := protocol.Chunk{Stream: chunk.Stream, Offset: chunk.Offset, Bytes: chunk.Bytes[:remainingBytes]}
		suffix := protocol.Chunk{Stream: chunk.Stream, Offset: chunk.Offset + int64(remainingBytes), Bytes: chunk.Bytes[remainingBytes:]}
		head = append(slices.Clip(chunks[:i]), prefix)
		tail = append([]protocol.Chunk{suffix}, chunks[i+1:]...)
		return head, tail
	}
	return chunks, nil
}

// ReadDependencies returns a page of the run's dependencies from index on, or apierror.NotFound.
func (q Queue) ReadDependencies(ctx context.Context, run protocol.Run, index int) ([]protocol.Dependency, error) {
	var response api.DependenciesResponse
	err := q.call(ctx, http.MethodGet, api.PathDependencies+buildRunQuery(run, "index", strconv.Itoa(index)), nil, nil, &response)
	return response.Dependencies, err
}
