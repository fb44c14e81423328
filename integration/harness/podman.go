package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// Image is the only container image available after UsePodman. It contains only busybox.
const Image = "localhost/busybox"

// UsePodman gives the project an isolated podman, and returns a function that lists its containers, including
// stopped ones. Call it before StartUp.
func (p *Project) UsePodman() (list func() []string) {
	p.t.Helper()
	var variables []string
	run := func(program string, args ...string) []string {
		var stderr strings.Builder
		cmd := exec.Command(program, args...)
		cmd.Env = append(os.Environ(), variables...)
		cmd.Stderr = &stderr
		stdout, err := cmd.Output()
		require.NoError(p.t, err, stderr.String())
		return strings.Fields(string(stdout))
	}
	variables = run("../scripts/own-podman", createTestDirectory(p.t))
	p.Env = append(p.Env, variables...)
	p.t.Cleanup(func() { run("podman", "rm", "--all", "--force", "--time=0") })
	return func() []string { return run("podman", "ps", "--all", "--external", "--format={{.Names}}") }
}

// UseTempDirectory gives the project its own TMPDIR, and returns a function that lists the temporary directories
// that Workaholic has created there. Call it before StartUp.
func (p *Project) UseTempDirectory() (list func() []string) {
	p.t.Helper()
	dir := filepath.Join(p.directory, "tmp")
	require.NoError(p.t, os.Mkdir(dir, 0o755))
	p.Env = append(p.Env, "TMPDIR="+dir)
	return func() []string {
		found, _ := filepath.Glob(filepath.Join(dir, "workaholic-*"))
		return found
	}
}
