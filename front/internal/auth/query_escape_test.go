package auth

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzUnescapeCanonicalQueryAcrossChunks(f *testing.F) {
	for overlap := range uint8(8) {
		for _, suffix := range []string{"%7B%22+a", "%7b", "%41", "%%%%", "%7", "a b", ""} {
			f.Add(overlap, suffix)
		}
	}
	f.Fuzz(func(t *testing.T, overlap uint8, suffix string) {
		escaped := strings.Repeat("x", unescapeChunkBytes-int(overlap)) + suffix
		expected, err := url.QueryUnescape(escaped)
		actual, ok := unescapeCanonicalQuery([]byte(escaped))
		require.Equal(t, err == nil && url.QueryEscape(expected) == escaped, ok)
		if ok {
			require.Equal(t, expected, string(actual))
		}
	})
}
