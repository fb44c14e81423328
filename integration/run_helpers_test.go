package integration

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// frontEndpoint adapts a front's port to harness.Endpoint.
type frontEndpoint int

func (p frontEndpoint) Port() int { return int(p) }

// startFrontProxy starts a fault proxy in front of the project's front, and returns it with its URL.
func startFrontProxy(t *testing.T, p *harness.Project) (proxy *harness.FaultProxy, address string) {
	t.Helper()
	proxy = harness.NewFaultProxy(t, frontEndpoint(p.Port))
	return proxy, "http://127.0.0.1:" + strconv.Itoa(proxy.Port())
}

// runWithStdin is like Project.Run, with stdin as the command's standard input.
func runWithStdin(p *harness.Project, stdin string, args ...string) harness.Result {
	cmd := p.NewCommand(args...)
	cmd.Stdin = strings.NewReader(stdin)
	process := p.Launch(cmd)
	return harness.Result{Code: process.Wait(), Stdout: process.Stdout(), Stderr: process.Stderr()}
}

// startOnTerminal starts cmd with a pseudoterminal as its stderr. readOutput returns what cmd has written to it so
// far.
func startOnTerminal(t *testing.T, cmd *exec.Cmd) (readOutput func() string) {
	t.Helper()
	ptyMaster, ptySlave, err := pty.Open()
	require.NoError(t, err)
	outputFile, err := os.CreateTemp(t.TempDir(), "terminal")
	require.NoError(t, err)
	cmd.Stderr = ptySlave
	require.NoError(t, cmd.Start())
	require.NoError(t, ptySlave.Close())
	var wg sync.WaitGroup
	wg.Go(func() { _, _ = io.Copy(outputFile, ptyMaster) })
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		wg.Wait()
		_ = ptyMaster.Close()
		_ = outputFile.Close()
	})
	return func() string {
		text, _ := os.ReadFile(outputFile.Name())
		return string(text)
	}
}
