package auth

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/internal/config"
)

func TestSessionCookieIsValidUntilExpiryOrSecretChange(t *testing.T) {
	original := newCredentials(config.Front{Password: "secret"})
	changed := newCredentials(config.Front{Password: "another"})
	cookie := DeriveSessionCookie([]byte("secret"), time.Unix(1000, 0))
	extendedCookie := strings.Replace(cookie, "1000.", "2000.", 1)

	assert.NotNil(t, original.findBySessionCookie(cookie, time.Unix(999, 0)))
	assert.Nil(t, original.findBySessionCookie(cookie, time.Unix(1001, 0)))
	assert.Nil(t, original.findBySessionCookie(extendedCookie, time.Unix(1001, 0)), "the expiry must be authenticated")
	assert.Nil(t, changed.findBySessionCookie(cookie, time.Unix(999, 0)))
}
