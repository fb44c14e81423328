package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/stretchr/testify/require"
)

// releasedCommit is the commit of the last release. Tests build it from the repository's history.
const releasedCommit = "c88aa33"

// buildRelease builds releasedCommit once, and returns the path of its binary. -trimpath lets later test runs
// use Go's build cache, although the source directory differs. Without optimization it builds a third faster.
var buildRelease = sync.OnceValues(func() (string, error) {
	directory := filepath.Join(rootDirectory, "release")
	const script = `set -e; cd "$(git rev-parse --show-toplevel)"; mkdir "$1"; git archive "$2" | tar -x -C "$1"
CGO_ENABLED=0 go build -C "$1" -trimpath -gcflags='all=-N -l -dwarf=false' -ldflags=-w -o workaholic .`
	if output, err := exec.Command("sh", "-c", script, "sh", directory, releasedCommit).CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build the released commit %s: %w\n%s", releasedCommit, err, output)
	}
	return filepath.Join(directory, "workaholic"), nil
})

// UseReleasedBinary makes the project start the last release, until UseCurrentBinary is called.
func (p *Project) UseReleasedBinary() {
	p.t.Helper()
	path, err := buildRelease()
	require.NoError(p.t, err)
	p.linkProgram(path)
}

// UseCurrentBinary makes the project start the binary under test.
func (p *Project) UseCurrentBinary() {
	p.t.Helper()
	p.linkProgram(binaryPath)
}

func (p *Project) linkProgram(path string) {
	p.t.Helper()
	require.NoError(p.t, os.Remove(p.programPath()))
	require.NoError(p.t, os.Symlink(path, p.programPath()))
}
