package bundle

import (
	"archive/zip"
	"encoding/binary"
	"hash/crc32"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

// buildUnicodePathField returns the extra field that gives rawName the UTF-8 form name.
func buildUnicodePathField(rawName, name string) []byte {
	field := []byte{0x75, 0x70, byte(5 + len(name)), 0, 1}
	return append(binary.LittleEndian.AppendUint32(field, crc32.ChecksumIEEE([]byte(rawName))), name...)
}

func TestDecodeEntryName(t *testing.T) {
	const shiftJIS = "\x95\x5c" // its second byte is a backslash in ASCII
	otherField := []byte{0x55, 0x54, 1, 0, 0}
	for _, testCase := range []struct {
		rawName   string
		extra     []byte
		expected  string
		isGuessed bool
	}{
		{`a\é`, nil, "a/é", false},
		{"caf\x82", nil, "café", true},
		{shiftJIS, append(otherField, buildUnicodePathField(shiftJIS, "表")...), "表", false},
		{"renamed", buildUnicodePathField("original", "stale"), "renamed", false},
		{"caf\x82", buildUnicodePathField("caf\x82", "\xff"), "café", true},
		{"truncated", buildUnicodePathField("truncated", "other")[:10], "truncated", false},
	} {
		name, isGuessed := decodeEntryName(&zip.FileHeader{Name: testCase.rawName, Extra: testCase.extra})
		assert.Equal(t, testCase.expected, name)
		assert.Equal(t, testCase.isGuessed, isGuessed, name)
	}
}

func FuzzDecodeEntryName(f *testing.F) {
	f.Add("caf\x82", buildUnicodePathField("caf\x82", "café"))
	f.Fuzz(func(t *testing.T, rawName string, extra []byte) {
		name, _ := decodeEntryName(&zip.FileHeader{Name: rawName, Extra: extra})
		assert.True(t, utf8.ValidString(name), "%q", name)
	})
}
