package bundle

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// buildZip builds a zip from listing, which has one entry per line: "directory/", "file", "file=content" or "link>target".
func buildZip(listing string) []byte {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for line := range strings.SplitSeq(listing, "\n") {
		name, content, _ := strings.Cut(line, "=")
		header := &zip.FileHeader{Name: name}
		header.SetMode(0o777 | fs.ModeSetuid)
		if name, target, isLink := strings.Cut(line, ">"); isLink {
			header.Name = name
			content = target
			header.SetMode(fs.ModeSymlink)
		}
		if entry, err := archive.CreateHeader(header); err == nil {
			_, _ = entry.Write([]byte(content))
		}
	}
	_ = archive.Close()
	return buffer.Bytes()
}

// expectedAcceptance maps a listing for buildZip to whether the zip must be accepted.
var expectedAcceptance = map[string]bool{
	"a/\na/b=text\nc>a/b\na/d>../c\ndangling>absent": true,
	"a\\\na\\b=windows\n./c\na/../d":                 true,
	"../out":                                         false,
	"a\\..\\..\\out":                                 false,
	"/out":                                           false,
	"up>..\nup/out":                                  false,
	"here>.\nup>here/..":                             false,
	"here>.\nup>here/..\nup/out":                     false,
	"here>.\nhere/up>../absent":                      false,
	"loop>loop":                                      false,
	"a\na/b":                                         false,
	strings.Repeat("a/", 1000):                       false,
}

func TestUnpackAcceptsOnlySafeArchives(t *testing.T) {
	for listing, expected := range expectedAcceptance {
		assert.Equal(t, expected, tryUnpack(t, buildZip(listing)), listing)
	}
}

func TestInspectCountsImplicitDirectories(t *testing.T) {
	var listing []string
	for i := range 10 {
		listing = append(listing, strconv.Itoa(i)+"/a/b/file")
	}
	content := buildZip(strings.Join(listing, "\n"))
	archive, err := inspectArchive(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	assert.EqualValues(t, 40*blockSize, archive.diskBytes)
}

func FuzzZipBytes(f *testing.F) {
	for listing := range expectedAcceptance {
		f.Add(buildZip(listing))
	}
	f.Fuzz(func(t *testing.T, content []byte) { tryUnpack(t, content) })
}

// Mutated bytes rarely pass the CRC check, so entry names and links have a separate fuzz test.
func FuzzZipEntries(f *testing.F) {
	for listing := range expectedAcceptance {
		f.Add(listing)
	}
	f.Fuzz(func(t *testing.T, listing string) { tryUnpack(t, buildZip(listing)) })
}

// tryUnpack unpacks the zip in content and reports whether it was accepted. It fails the test if anything
// escapes the target directory, has a special mode bit, or exceeds the size that inspectArchive returned.
func tryUnpack(t *testing.T, content []byte) bool {
	archive, err := inspectArchive(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return false
	}
	parentDir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	dir := filepath.Join(parentDir, "files")
	unpackErr := unpackArchive(t.Context(), archive.Reader, dir)
	siblings, _ := os.ReadDir(parentDir)
	require.Len(t, siblings, 1, "a file was written outside the target directory")

	var unpackedBytes int64
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if info.Mode().IsRegular() {
			unpackedBytes += info.Size()
		}
		assert.Zero(t, info.Mode()&^(fs.ModeDir|fs.ModeSymlink|fs.ModePerm), path)
		if target, err := filepath.EvalSymlinks(path); err == nil && unpackErr == nil {
			assert.True(t, strings.HasPrefix(target+"/", dir+"/"), "%s resolves to %s", path, target)
		}
		return nil
	}))
	assert.LessOrEqual(t, unpackedBytes, archive.diskBytes)
	return unpackErr == nil
}
