// Package auth authenticates and authorizes the front's requests: by client address, origin,
// password or token, session and webhook signature.
package auth

import (
	"context"
	"net/netip"
	"sync/atomic"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/apierror"
	"workaholic/internal/config"
)

// Request is an HTTP request together with its principal.
type Request struct {
	httpapi.Request
	Principal  *Principal
	Authorizer *Authorizer
}

// HandlerFunc handles an authorized request. Neither a disconnect nor a shutdown cancels ctx, so
// that a request in progress completes. A handler that blocks uses r.NewWaitContext.
type HandlerFunc func(ctx context.Context, r Request) error

// policy is an immutable snapshot of the access settings. A reload replaces it atomically.
type policy struct {
	credentials     credentials
	allowedNetworks config.Networks
	trustedProxies  config.Networks

	ctx    context.Context // cancelled when the policy is replaced
	cancel context.CancelFunc
}

// Authorizer decides which requests may call a route. It is safe for concurrent use.
type Authorizer struct {
	publiclyBound bool // the front listens on a non-loopback address
	policy        atomic.Pointer[policy]
	registry      waitRegistry
}

// NewAuthorizer returns the authorizer of a front that listens on listenAddress.
func NewAuthorizer(settings config.Front, listenAddress string) (*Authorizer, error) {
	authorizer := &Authorizer{publiclyBound: !isLoopbackHost(listenAddress)}
	authorizer.registry.waits = map[*activeWait]struct{}{}
	if err := authorizer.Reload(settings); err != nil {
		return nil, err
	}
	return authorizer, nil
}

// Reload replaces the credentials and network rules. After an error, the previous ones still apply.
func (a *Authorizer) Reload(settings config.Front) error {
	next := &policy{
		credentials:     newCredentials(settings),
		allowedNetworks: settings.Allow,
		trustedProxies:  settings.TrustedProxies,
	}
	if len(next.credentials) == 0 && a.publiclyBound {
		return config.ErrCredentialRequired
	}
	next.ctx, next.cancel = context.WithCancel(context.Background())
	previous := a.policy.Swap(next)
	if previous != nil {
		previous.cancel()
	}
	a.registry.cancelRevoked(next)
	return nil
}

// Authorize checks a request against the scopes and flags of its route, and returns its principal.
// If the principal only lacks a scope, it is returned together with the error.
func (a *Authorizer) Authorize(r httpapi.Request, required Scope) (*Principal, error) {
	current := a.policy.Load()
	if err := current.checkAddress(r); err != nil {
		return nil, err
	}
	if err := current.checkOrigin(r); err != nil {
		isAllowedLink := required.HasAny(Page|Public) && isTopLevelNavigation(r)
		if !isAllowedLink {
			return nil, err
		}
	}
	principal, err := current.authenticate(r, required)
	switch {
	case err != nil:
		return nil, err
	case required.HasAny(Public):
		return anonymous, nil
	case !principal.HasScope(required):
		return principal, apierror.New(apierror.Forbidden,
			"this credential is not authorized for this endpoint; use one with the scope %s", formatSufficientScopes(required))
	}
	return principal, nil
}

func (p *policy) authenticate(r httpapi.Request, required Scope) (*Principal, error) {
	switch {
	case len(p.credentials) == 0:
		return superuser, checkLocalRequest(r)
	case required.HasAny(Public):
		return anonymous, nil
	case required.HasAny(Page):
		return p.credentials.authenticateBrowser(r)
	case required.HasAny(Webhook):
		return p.credentials.authenticateWebhook(r)
	}
	return p.credentials.authenticateClient(r)
}

// HasCredentials reports whether a password or any token is configured.
func (a *Authorizer) HasCredentials() bool { return len(a.policy.Load().credentials) > 0 }

// FindPrincipal returns the principal whose password or token secret is secret, or nil.
func (a *Authorizer) FindPrincipal(secret []byte) *Principal {
	return a.policy.Load().credentials.findBySecret(secret)
}

// GetClientAddress returns the client's IP address, as reported by any trusted proxies.
func (a *Authorizer) GetClientAddress(r httpapi.Request) netip.Addr {
	return a.policy.Load().getClientAddress(r)
}
