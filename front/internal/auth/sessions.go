package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/apierror"
)

// SessionCookieName is the name of the dashboard's session cookie.
const SessionCookieName = "workaholic_session"

// deriveToken returns a substitute for secret, which no response may contain. It is stored nowhere:
// every front derives the same token, which is valid until the secret changes. purpose is the HMAC
// key, because with secret as the key the token would be a valid webhook signature.
func deriveToken(purpose string, secret []byte) string {
	return hex.EncodeToString(computeHMAC([]byte(purpose), secret))
}

func deriveWorkerToken(secret string) string {
	return deriveToken("workaholic worker session", []byte(secret))
}

// IssueWorkerToken exchanges a token's name and secret for a derived token that has only the work
// scope. The password is accepted with any name.
func (a *Authorizer) IssueWorkerToken(name, secret string) (string, error) {
	principal := a.FindPrincipal([]byte(secret))
	if principal == nil || (principal.tokenName != "" && principal.tokenName != name) {
		return "", apierror.New(apierror.Unauthorized, "keyId and keySecret are not a token's name and secret; send a current pair")
	}
	if !principal.HasScope(ScopeWork) {
		return "", apierror.New(apierror.Forbidden, `this token is not authorized to run jobs; give it the scope "work"`)
	}
	return deriveWorkerToken(secret), nil
}

// findByWorkerToken returns the principal of a worker token, restricted to the work scope, or nil.
func (c credentials) findByWorkerToken(token []byte) *Principal {
	digest := sha256.Sum256(token)
	principal := c.findPrincipal(func(entry *credential) bool { return hmac.Equal(digest[:], entry.workerTokenDigest[:]) })
	if principal != nil {
		principal = new(*principal)
		principal.scopes &= ScopeWork
	}
	return principal
}

// DeriveSessionCookie returns the cookie value of a dashboard session that ends at expiry.
func DeriveSessionCookie(secret []byte, expiry time.Time) string {
	unixSeconds := strconv.FormatInt(expiry.Unix(), 10)
	return unixSeconds + "." + deriveToken("workaholic dashboard session until "+unixSeconds, secret)
}

// findBySessionCookie returns the principal of a session cookie, or nil if it is invalid or expired.
func (c credentials) findBySessionCookie(cookie string, now time.Time) *Principal {
	expiryText, _, _ := strings.Cut(cookie, ".")
	expirySeconds, err := strconv.ParseInt(expiryText, 10, 64)
	if err != nil || expirySeconds < now.Unix() {
		return nil
	}
	principal := c.findPrincipal(func(entry *credential) bool {
		return hmac.Equal([]byte(cookie), []byte(DeriveSessionCookie(entry.secret, time.Unix(expirySeconds, 0))))
	})
	if principal != nil {
		principal = new(*principal)
		principal.usedCookie = true
	}
	return principal
}

// authenticateBrowser is authenticateClient for Page routes, the only ones that accept the session
// cookie. A secret in a header or the query takes precedence over the cookie.
func (c credentials) authenticateBrowser(r httpapi.Request) (*Principal, error) {
	principal := c.findBySessionCookie(r.Cookies(SessionCookieName), time.Now())
	if principal != nil && len(peekSecret(r)) == 0 {
		return principal, nil
	}
	return c.authenticateClient(r)
}
