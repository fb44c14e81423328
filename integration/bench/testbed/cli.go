package testbed

import (
	"fmt"
	"os/exec"
	"strings"
)

// NewCommand returns a Workaholic client command for the testbed's front.
func (tb *Testbed) NewCommand(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(tb.ctx, tb.getExecutablePath(), append([]string{"--config", tb.Path(configFileName)}, args...)...)
	// A non-nil Env inherits nothing, so no variable of the caller's shell can select another front.
	cmd.Env = append([]string{}, tb.Env...)
	return cmd
}

// RunCommand runs NewCommand(args...), and returns its output.
func (tb *Testbed) RunCommand(args ...string) (string, error) {
	output, err := tb.NewCommand(args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("cannot run `workaholic %s`: %w: %s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output)), nil
}
