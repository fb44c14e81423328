package front

import (
	"context"
	"time"

	"workaholic/front/internal/auth"
	"workaholic/internal/apierror"
	"workaholic/internal/queue"
)

// startTimeout is how long a request waits for the front to finish starting.
const startTimeout = time.Second

var errNotStarted = apierror.New(apierror.RedisUnavailable, "the front has not reached Redis yet; try again shortly")

// healthHandler tracks whether the front has started, and handles the health checks.
type healthHandler struct {
	queue          *queue.Queue
	worklistSource string        // the source name of this host's worklist, or "" if it has none
	started        chan struct{} // closed once Redis is verified and its data is migrated
}

func newHealthHandler(q *queue.Queue) *healthHandler {
	return &healthHandler{queue: q, started: make(chan struct{})}
}

func (h *healthHandler) markStarted() { close(h.started) }

// waitForStart waits up to startTimeout, so that the first requests do not fail while a healthy
// Redis is being verified.
func (h *healthHandler) waitForStart() error {
	select {
	case <-h.started: // the fast path allocates no timer
		return nil
	default:
	}
	select {
	case <-h.started:
		return nil
	case <-time.After(startTimeout):
		if err := h.queue.GetMigrationError(); err != nil {
			return apierror.New(apierror.NotReady, "%v", err)
		}
		return errNotStarted
	}
}

// checkLiveness handles GET /healthz.
func (h *healthHandler) checkLiveness(_ context.Context, r auth.Request) error { return r.WriteOK() }

// checkReadiness handles GET /readyz. The front is ready if Redis is writable and has this host's worklist.
func (h *healthHandler) checkReadiness(ctx context.Context, r auth.Request) error {
	if err := h.waitForStart(); err != nil {
		return err
	}
	if err := h.queue.VerifyWritable(); err != nil {
		return apierror.New(apierror.RedisUnavailable, "%v", err)
	}
	if h.worklistSource == "" {
		return r.WriteOK()
	}
	sources, err := h.queue.ListSources(ctx)
	if err != nil {
		return err
	}
	if _, isPublished := sources[h.worklistSource]; !isPublished {
		return apierror.New(apierror.NotReady, "the worklist is not published yet; try again shortly")
	}
	return r.WriteOK()
}
