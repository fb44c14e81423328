package auth

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/apierror"
)

// timestampTolerance is the maximum difference between a signed timestamp and the current time.
const timestampTolerance = 5 * time.Minute

// bodyHMACHeaders carry the signature of GitHub, Gitea or Bitbucket, in order of precedence.
var bodyHMACHeaders = []string{"X-Hub-Signature-256", "X-Gitea-Signature", "X-Hub-Signature"}

// HasSignature reports whether r has the signature header of a webhook. It does not verify the signature.
func HasSignature(r httpapi.Request) bool {
	return slices.ContainsFunc(bodyHMACHeaders, r.HasHeader) || r.HasHeader("Webhook-Signature")
}

// signatureVerifier reports whether a webhook delivery was signed with secret.
type signatureVerifier func(secret []byte) bool

// authenticateWebhook returns the principal of the first valid secret or signature. It ignores
// invalid ones, since a sender or a proxy may add credentials for another system. The body is the
// sender's data, so it is not searched for a password.
func (c credentials) authenticateWebhook(r httpapi.Request) (*Principal, error) {
	bearerToken, _ := peekBearerToken(r)
	for _, secret := range [][]byte{r.PeekHeader("X-Gitlab-Token"), bearerToken, r.PeekHeader(conductorTokenHeader), r.PeekQuery("password")} {
		if len(secret) == 0 {
			continue
		}
		if principal := c.findBySecret(secret); principal != nil {
			return principal, nil
		}
	}
	principal, timestampErr := c.findByStandardSignature(r)
	if principal == nil {
		principal = c.findBySignature(newBodyHMACVerifier(r))
	}
	switch {
	case principal != nil:
		return principal, nil
	case timestampErr != nil:
		return nil, timestampErr
	}
	return nil, apierror.New(apierror.Unauthorized, "the delivery's signature or token is missing or wrong; give the hook the secret of a submit token")
}

// findBySignature tries every credential, since a signature does not identify its key.
func (c credentials) findBySignature(verify signatureVerifier) *Principal {
	return c.findPrincipal(func(entry *credential) bool { return verify(entry.secret) })
}

// findByStandardSignature returns the principal of a Standard Webhooks signature, or nil. The error
// is non-nil if the signature's timestamp is invalid.
func (c credentials) findByStandardSignature(r httpapi.Request) (*Principal, error) {
	if !r.HasHeader("Webhook-Signature") {
		return nil, nil
	}
	verify, err := newStandardWebhookVerifier(r)
	if err != nil {
		return nil, err
	}
	return c.findBySignature(verify), nil
}

// newBodyHMACVerifier verifies the signature of GitHub, Gitea and Bitbucket: a hex HMAC of the body.
func newBodyHMACVerifier(r httpapi.Request) signatureVerifier {
	header := r.GetFirstHeader(bodyHMACHeaders...)
	signature, err := hex.DecodeString(strings.TrimPrefix(header, "sha256="))
	if err != nil || len(signature) != sha256.Size {
		return func([]byte) bool { return false }
	}
	body := r.PeekBody()
	payload, isGiteaForm := decodeGiteaPayload(r)
	return func(secret []byte) bool {
		if hmac.Equal(signature, computeHMAC(secret, body)) {
			return true
		}
		return isGiteaForm && hmac.Equal(signature, computeHMAC(secret, payload))
	}
}

// decodeGiteaPayload returns the only field of a Gitea form, which Gitea signs instead of the body.
// The form must be escaped exactly as Gitea does it, so that the signature determines every byte
// of the job's input.
func decodeGiteaPayload(r httpapi.Request) (payload []byte, ok bool) {
	escaped, isForm := bytes.CutPrefix(r.PeekBody(), []byte("payload="))
	if !isForm || !r.HasHeader("X-Gitea-Signature") {
		return nil, false
	}
	return unescapeCanonicalQuery(escaped)
}

// newStandardWebhookVerifier verifies a signature of the Standard Webhooks specification, which
// GitLab's signing tokens follow.
func newStandardWebhookVerifier(r httpapi.Request) (signatureVerifier, error) {
	timestamp := r.GetFirstHeader("Webhook-Timestamp")
	unixSeconds, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil || time.Since(time.Unix(unixSeconds, 0)).Abs() > timestampTolerance {
		return nil, apierror.New(apierror.Unauthorized, "the delivery's webhook-timestamp is not within 5 minutes of now; check both clocks, and send it again")
	}
	signedPrefix := []byte(r.GetFirstHeader("Webhook-Id") + "." + timestamp + ".")
	signatures := bytes.Fields(r.PeekHeader("Webhook-Signature"))
	return func(secret []byte) bool {
		encodedKey, hasPrefix := strings.CutPrefix(string(secret), "whsec_")
		key, err := base64.StdEncoding.DecodeString(encodedKey)
		if !hasPrefix || err != nil || len(key) == 0 {
			return false
		}
		expected := base64.StdEncoding.AppendEncode([]byte("v1,"), computeHMAC(key, signedPrefix, r.PeekBody()))
		return slices.ContainsFunc(signatures, func(signature []byte) bool { return hmac.Equal(signature, expected) })
	}, nil
}

// computeHMAC returns the HMAC-SHA256 of the concatenation of parts.
func computeHMAC(key []byte, parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, key)
	for _, part := range parts {
		mac.Write(part)
	}
	return mac.Sum(nil)
}
