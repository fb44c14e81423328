package auth

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"workaholic/internal/apierror"
)

// ErrRevoked is the cause of a wait that a reload cancelled.
var ErrRevoked = apierror.New(apierror.Unauthorized, "a reload revoked this request's access; send it again with a current credential")

// activeWait is a blocked request, with what is needed to authorize it again.
type activeWait struct {
	principal *Principal
	address   netip.Addr
	cancel    context.CancelCauseFunc
}

// waitRegistry is the set of blocked requests.
type waitRegistry struct {
	mutex sync.Mutex
	waits map[*activeWait]struct{}
}

// NewClaimContext is r.NewWaitContext for a worker that waits for a job. A reload also cancels it,
// so that no job goes to a revoked credential: the worker's next request is authorized again.
func (r Request) NewClaimContext(timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := r.NewWaitContext(timeout)
	unregister := context.AfterFunc(r.Authorizer.policy.Load().ctx, cancel)
	return ctx, func() {
		unregister()
		cancel()
	}
}

// NewRevocableContext is r.NewWaitContext for a request that waits for a job's data. A reload that
// revokes the request's access cancels it with the cause ErrRevoked.
func (r Request) NewRevocableContext(timeout time.Duration) (context.Context, context.CancelFunc) {
	parent, revoke := context.WithCancelCause(r.ServerContext)
	r.ServerContext = parent
	ctx, cancel := r.NewWaitContext(timeout)
	wait := &activeWait{principal: r.Principal, address: r.Authorizer.GetClientAddress(r.Request), cancel: revoke}

	registry := &r.Authorizer.registry
	registry.mutex.Lock()
	defer registry.mutex.Unlock()
	registry.waits[wait] = struct{}{}
	wait.cancelIfRevoked(r.Authorizer.policy.Load()) // a reload may have followed Authorize
	return ctx, func() {
		cancel()
		revoke(nil)
		registry.mutex.Lock()
		defer registry.mutex.Unlock()
		delete(registry.waits, wait)
	}
}

// cancelRevoked cancels the waits that current does not allow.
func (r *waitRegistry) cancelRevoked(current *policy) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for wait := range r.waits {
		wait.cancelIfRevoked(current)
	}
}

func (w *activeWait) cancelIfRevoked(current *policy) {
	hasCredential := len(current.credentials) == 0 || slices.ContainsFunc(current.credentials, func(c credential) bool {
		return c.principal.secretDigest == w.principal.secretDigest && c.principal.includesPermissions(w.principal)
	})
	isAllowedAddress := len(current.allowedNetworks) == 0 || current.allowedNetworks.Contains(w.address)
	if !hasCredential || !isAllowedAddress {
		w.cancel(ErrRevoked)
	}
}

// includesPermissions reports whether p has every scope and task glob of other.
func (p *Principal) includesPermissions(other *Principal) bool {
	if p.scopes&other.scopes != other.scopes {
		return false
	}
	isMissing := func(glob string) bool { return !slices.Contains(p.taskGlobs, glob) }
	return p.CanAccessAllTasks() || (!other.CanAccessAllTasks() && !slices.ContainsFunc(other.taskGlobs, isMissing))
}
