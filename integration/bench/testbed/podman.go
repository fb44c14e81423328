package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// SetUpPodman creates an isolated podman installation and adds it to tb.Env, so it must be called before Start.
// It returns the container field for a task that runs in the busybox image.
func (tb *Testbed) SetUpPodman() (*Container, error) {
	cmd := exec.CommandContext(tb.ctx, "scripts/own-podman", tb.Path("podman"))
	cmd.Stderr = os.Stderr
	variables, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("cannot set up podman: %w", err)
	}
	tb.Env = append(tb.Env, strings.Split(strings.TrimSpace(string(variables)), "\n")...)
	return &Container{Image: "localhost/busybox"}, nil
}
