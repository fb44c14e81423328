package cli

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzSanitizeTextRemovesControlRunesAndInvalidUTF8(f *testing.F) {
	f.Add("a\x1b]0;title\a\r\n\x9b\u009b\u2066é")
	f.Fuzz(func(t *testing.T, raw string) {
		sanitized := sanitizeText(raw)
		require.False(t, strings.ContainsFunc(sanitized, isControlRune))
		require.True(t, utf8.ValidString(sanitized))
	})
}
