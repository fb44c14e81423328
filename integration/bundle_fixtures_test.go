package integration

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// zipEntry is a file or symbolic link in a test archive.
type zipEntry struct {
	name, content string
	mode          fs.FileMode
}

// buildZip returns a zip archive of files.
func buildZip(t *testing.T, files ...zipEntry) []byte {
	t.Helper()
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, file := range files {
		header := &zip.FileHeader{Name: file.name, Method: zip.Deflate}
		if len(file.content) > 16<<20 { // too slow to compress under the race detector
			header.Method = zip.Store
		}
		header.SetMode(file.mode | 0o644)
		entry, err := archive.CreateHeader(header)
		require.NoError(t, err)
		_, err = entry.Write([]byte(file.content))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return buffer.Bytes()
}

// newRunScriptEntry returns the entry run.sh, with no execute permission and no #! line.
func newRunScriptEntry(body string) zipEntry { return zipEntry{name: "run.sh", content: body + "\n"} }

func generateRandomData(size int) string {
	random := make([]byte, size)
	_, _ = rand.Read(random)
	return string(random)
}

// buildTalendExport returns an archive with the layout of a Talend Studio export. The shell script
// javaScript replaces the JVM.
func buildTalendExport(t *testing.T, javaScript string) []byte {
	return buildZip(t,
		zipEntry{name: "jobInfo.properties", content: "job=Orders\n"},
		zipEntry{name: "lib/java", content: "#!/bin/sh\n" + javaScript + "\n", mode: 0o755},
		zipEntry{name: "Orders/Orders_run.sh", content: "cd `dirname $0`\nROOT_PATH=`pwd`\n$ROOT_PATH/../lib/java \"$@\"\nexit $?\n"},
	)
}

const anyVersionWorklist = `{"job": {"execFile": "run.sh", "bundle": {"name": "job", "version": "1", "versions": "[\\w./]+"}}}`

// submitVersion submits the task "job" with the given bundle version and returns its ticket.
func submitVersion(p *harness.Project, version string, argument ...string) string {
	return p.SubmitJob(harness.Job{Task: "job", Version: version, Argument: argument})
}

func globBundleCache(p *harness.Project, pattern string) []string {
	found, _ := filepath.Glob(p.Path(".workaholic/bundles/" + pattern))
	return found
}
