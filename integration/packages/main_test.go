//go:build packages

// Package packages tests the installation methods outside the checkout. Each needs its own build,
// so only `.ci/run package` runs them. A clone contains only committed files.
package packages

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// runCommand runs argv in directory with no timeout, requires success, and returns its stdout.
func runCommand(t *testing.T, directory string, env []string, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = directory
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = t.Output()
	stdout, err := cmd.Output()
	require.NoError(t, err, argv)
	return string(stdout)
}

// cloneRepository clones this repository into the project directory and returns the clone's path.
func cloneRepository(t *testing.T, p *harness.Project) string {
	t.Helper()
	runCommand(t, "../..", nil, "sh", "-c", `git -c advice.detachedHead=false clone --quiet "file://$PWD" "$0"`, p.Path("clone"))
	return p.Path("clone")
}

// formatFrontPortVariable returns the environment entry that selects the project's reserved port,
// because the default port may be in use.
func formatFrontPortVariable(p *harness.Project) string {
	return fmt.Sprint("WORKAHOLIC_FRONT_PORT=", p.Port)
}
