package aof

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	setCommand  = "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\nv\x00\r\n\r\n"
	transaction = "*1\r\n$5\r\nMULTI\r\n" + setCommand + "*1\r\n$4\r\nEXEC\r\n"

	// snapshot is the output of redis-server 7.0.15 for a database with one key. Its checksum ends with a NUL byte.
	snapshot = "REDIS0010\xfa\x09redis-ver\x067.0.15\xfa\x0aredis-bits\xc0@\xfa\x05ctime\xc2\xcc\x14@k\xfa\x08used-mem\xc2\x08y\x0e\x00\xfa\x08aof-base\xc0\x00\xfe\x00\xfb\x01\x00\x00\x01k\xc1\xe8\x01\xff\x07\xff\x0d\xf6\x09\xc9E\x00"

	manifestPath = "appendonlydir/appendonly.aof.manifest"
	basePath     = "appendonlydir/appendonly.aof.1.base.rdb"
	firstPath    = "appendonlydir/appendonly.aof.1.incr.aof"
	lastPath     = "appendonlydir/appendonly.aof.2.incr.aof"
	manifest     = "file appendonly.aof.1.base.rdb seq 1 type b\nfile deleted seq 1 type h\n" +
		"file appendonly.aof.1.incr.aof seq 1 type i\nfile appendonly.aof.2.incr.aof seq 2 type i startoffset 7\n"
)

type fileContents map[string]string

func writeFiles(t *testing.T, directory string, files fileContents) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(directory, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return directory
}

// createDataDirectory writes valid files with a manifest, and then overrides.
func createDataDirectory(t *testing.T, overrides fileContents) string {
	t.Helper()
	files := fileContents{manifestPath: manifest, basePath: snapshot, firstPath: transaction, lastPath: setCommand}
	return writeFiles(t, writeFiles(t, t.TempDir(), files), overrides)
}

func validateString(content string, isLast bool) (int64, error) {
	return validateContent(io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))), singleFileName, isLast)
}

func TestTrimRemovesOnlyNULTail(t *testing.T) {
	for name, expected := range (fileContents{basePath: snapshot, firstPath: transaction, lastPath: ""}) {
		directory := createDataDirectory(t, fileContents{name: expected + strings.Repeat("\x00", 2*readBufferSize+1)})
		tails, err := Validate(directory)
		require.NoError(t, err)
		require.Len(t, tails, 1)
		require.NoError(t, tails[0].Trim())
		actual, err := os.ReadFile(filepath.Join(directory, name))
		require.NoError(t, err)
		assert.Equal(t, expected, string(actual))
	}
}

func TestLastFileMayEndAtAnyOffsetAfterFirstCommand(t *testing.T) {
	content := snapshot + setCommand + transaction + "#TS:1\r\n" + setCommand
	for size := len(snapshot + setCommand); size <= len(content); size++ {
		dataSize, err := validateString(content[:size]+"\x00\x00\x00", true)
		require.NoError(t, err, "size %d", size)
		assert.EqualValues(t, len(strings.TrimRight(content[:size], "\x00")), dataSize)
	}
}

func TestIncompleteFirstCommandAfterSnapshotIsCorruption(t *testing.T) {
	_, err := validateString(snapshot+"*2\r\n$6\r\nSEL\x00", true)
	var corruption *CorruptionError
	require.ErrorAs(t, err, &corruption)
	assert.True(t, corruption.IsTruncatable)
	assert.EqualValues(t, len(snapshot), corruption.ValidSize)
}

func TestValidateAcceptsDataThatRedisLoads(t *testing.T) {
	for name, files := range map[string]fileContents{
		"no data":                 {},
		"single file":             {singleFileName: snapshot},
		"interrupted first start": {basePath: snapshot, firstPath: ""},
		"interrupted upgrade":     {singleFileName: setCommand, manifestPath: "file appendonly.aof seq 1 type b\n"},
	} {
		tails, err := Validate(writeFiles(t, t.TempDir(), files))
		require.NoError(t, err, name)
		assert.Empty(t, tails, name)
	}
}

func TestValidateReportsCorruptFile(t *testing.T) {
	for name, test := range map[string]struct{ path, content, expectedReason string }{
		"NUL bytes before a command": {lastPath, setCommand + "\x00\x00" + setCommand, "offset 30"},
		"text at the end":            {lastPath, setCommand + "text\x00", "offset 30"},
		"incorrect length":           {lastPath, strings.Replace(transaction, "$1", "$2", 1), "offset 0"},
		"NUL in a command name":      {lastPath, strings.Replace(setCommand, "SET", "S\x00T", 1), "offset 0"},
		"incomplete earlier file":    {firstPath, strings.TrimSuffix(transaction, "*1\r\n$4\r\nEXEC\r\n"), "offset 0"},
		"modified snapshot":          {basePath, strings.Replace(snapshot, "redis", "sider", 1), "checksum"},
		"snapshot of NUL bytes":      {basePath, strings.Repeat("\x00", 100), "checksum"},
		"empty manifest":             {manifestPath, "", "lists no file"},
		"path in the manifest":       {manifestPath, "file ../lock seq 1 type i\n", "line 1"},
		"NUL bytes in the manifest":  {manifestPath, manifest + "\x00\x00", "line 5"},
	} {
		directory := createDataDirectory(t, fileContents{test.path: test.content})
		_, err := Validate(directory)
		var corruption *CorruptionError
		require.ErrorAs(t, err, &corruption, name)
		assert.Equal(t, filepath.Join(directory, test.path), corruption.Path, name)
		assert.Contains(t, corruption.Reason, test.expectedReason, name)
		assert.Equal(t, test.path == lastPath, corruption.IsTruncatable, name)
	}
}

func TestValidateReportsMissingFile(t *testing.T) {
	for _, name := range []string{manifestPath, basePath, lastPath} {
		directory := createDataDirectory(t, nil)
		require.NoError(t, os.Remove(filepath.Join(directory, name)))
		_, err := Validate(directory)
		require.ErrorContains(t, err, name)
		assert.ErrorContains(t, err, "does not exist")
	}
}

func FuzzValidateContent(f *testing.F) {
	f.Add(snapshot + transaction + "\x00")
	f.Add(setCommand + "#TS:1\r\n*2\r")
	f.Add(manifest)
	f.Fuzz(func(t *testing.T, content string) {
		names, _ := parseManifest(content)
		for _, name := range names {
			require.Equal(t, filepath.Base(name), name)
		}
		dataSize, err := validateString(content, true)
		if err != nil {
			var corruption *CorruptionError
			require.ErrorAs(t, err, &corruption)
			_, err = validateString(content[:corruption.ValidSize], false)
			require.NoError(t, err, "the content up to ValidSize")
			return
		}
		require.Empty(t, strings.Trim(content[dataSize:], "\x00"))
		trimmedSize, err := validateString(content[:dataSize], true)
		require.NoError(t, err)
		require.Equal(t, dataSize, trimmedSize)
	})
}
