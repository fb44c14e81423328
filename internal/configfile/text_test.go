package configfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readTempFile(t *testing.T, raw string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(raw), 0o600))
	text, err := ReadText(path)
	return string(text), err
}

func TestReadTextNormalizesEncodingAndLineEndings(t *testing.T) {
	for _, raw := range []string{"é\n", "\xef\xbb\xbfé\r\n", "é\r", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		text, err := readTempFile(t, raw)
		require.NoError(t, err)
		assert.Equal(t, "é\n", text, "%q", raw)
	}
}

func TestReadTextRejectsInvalidOversizedAndMissingFiles(t *testing.T) {
	for raw, expected := range map[string]string{
		"caf\xe9":                    "save it as UTF-8",
		"\xef\xbb\xbfcaf\xe9":        "save it as UTF-8",
		"{\x00}\x00":                 "save it as UTF-8",
		strings.Repeat(" ", 8<<20+1): "larger than 8 MiB",
	} {
		_, err := readTempFile(t, raw)
		assert.ErrorContains(t, err, expected)
	}
	_, err := ReadText(filepath.Join(t.TempDir(), "missing"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
