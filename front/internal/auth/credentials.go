package auth

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"

	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/apierror"
	"workaholic/internal/config"
)

// conductorTokenHeader is the header in which Conductor's SDKs send a secret.
const conductorTokenHeader = "X-Authorization"

// credential is the password or one token. Secrets are compared by digest, so that timing does
// not reveal even their length.
type credential struct {
	principal         *Principal
	secret            []byte            // the key of webhook signatures and the source of session cookies
	workerTokenDigest [sha256.Size]byte // of deriveWorkerToken(secret)
}

func newCredential(secret string, principal *Principal) credential {
	principal.secretDigest = sha256.Sum256([]byte(secret))
	return credential{
		principal:         principal,
		secret:            []byte(secret),
		workerTokenDigest: sha256.Sum256([]byte(deriveWorkerToken(secret))),
	}
}

// credentials is all credentials of a front. A lookup compares every entry, so that its duration
// does not depend on which one matches.
type credentials []credential

func newCredentials(settings config.Front) credentials {
	var list credentials
	if settings.Password != "" {
		list = append(list, newCredential(settings.Password, &Principal{scopes: allScopes}))
	}
	for _, token := range settings.Tokens {
		list = append(list, newCredential(token.Secret, newTokenPrincipal(token)))
	}
	return list
}

// findPrincipal returns the principal of the last credential that matches, or nil.
func (c credentials) findPrincipal(matches func(*credential) bool) (principal *Principal) {
	for i := range c {
		if matches(&c[i]) {
			principal = c[i].principal
		}
	}
	return principal
}

// findBySecret returns the principal of secret, or nil.
func (c credentials) findBySecret(secret []byte) *Principal {
	digest := sha256.Sum256(secret)
	return c.findPrincipal(func(entry *credential) bool { return hmac.Equal(digest[:], entry.principal.secretDigest[:]) })
}

// authenticateClient accepts a secret or a worker token, in a header, the query or the body.
func (c credentials) authenticateClient(r httpapi.Request) (*Principal, error) {
	var decodeErr error
	secret := peekSecret(r)
	if len(secret) == 0 {
		secret, decodeErr = decodeBodyPassword(r)
	}
	principal := c.findBySecret(secret)
	if principal == nil {
		principal = c.findByWorkerToken(secret)
	}
	switch {
	case principal != nil:
		return principal, nil
	case len(secret) > 0:
		return nil, apierror.New(apierror.Unauthorized, "the credential is wrong; send the front's current one")
	case decodeErr != nil:
		return nil, apierror.New(apierror.Unauthorized, "the request has no credential that can be read: %v", decodeErr)
	}
	return nil, apierror.New(apierror.Unauthorized, "the request has no credential; send it as Authorization: Bearer, or as password in the body or query")
}

// peekSecret returns the secret in the request's headers or query, if there is one.
func peekSecret(r httpapi.Request) []byte {
	if token, isBearer := peekBearerToken(r); isBearer {
		return token
	}
	if secret := r.PeekHeader(conductorTokenHeader); len(secret) > 0 {
		return secret
	}
	return r.PeekQuery("password")
}

// peekBearerToken returns the token of the Authorization header, if its scheme is Bearer.
func peekBearerToken(r httpapi.Request) (token []byte, isBearer bool) {
	scheme, token, _ := bytes.Cut(r.PeekHeader(fiber.HeaderAuthorization), []byte(" "))
	if !bytes.EqualFold(scheme, []byte("Bearer")) {
		return nil, false
	}
	return bytes.TrimSpace(token), true
}

// decodeBodyPassword returns the body's password field. It skips all other fields, since the client
// is not authenticated yet. It may return both a password and an error about the rest of the body.
func decodeBodyPassword(r httpapi.Request) ([]byte, error) {
	var password []byte
	d := r.NewDecoder()
	for field := range d.ReadObject("the body") {
		if field == "password" {
			password = []byte(d.ReadString(field))
		} else {
			d.SkipValue()
		}
	}
	return password, d.Close()
}
