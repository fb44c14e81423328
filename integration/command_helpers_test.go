package integration

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// mustRun runs a command, requires exit code 0, and returns its stdout.
func mustRun(t *testing.T, p *harness.Project, args ...string) string {
	t.Helper()
	result := p.Run(args...)
	require.Zero(t, result.Code, "%v: %s", args, result.Stderr)
	return result.Stdout
}

// runAndGetStdout runs a command, requires exit code 0 and an empty stderr, and returns its stdout
// without the final newline.
func runAndGetStdout(t *testing.T, p *harness.Project, args ...string) string {
	t.Helper()
	result := p.WithTest(t).Run(args...)
	require.Equal(t, harness.Result{Stdout: result.Stdout}, result, args)
	return strings.TrimSuffix(result.Stdout, "\n")
}

func runAndDecodeJSON[T any](t *testing.T, p *harness.Project, args ...string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(runAndGetStdout(t, p, args...)), &value))
	return value
}

// assertCommandFailed asserts that a command exited with code 1 without a stack trace, and that the
// last line of its stderr contains all fragments.
func assertCommandFailed(t *testing.T, result harness.Result, fragments ...string) {
	t.Helper()
	assert.Equal(t, 1, result.Code, "exit code")
	stderr := splitLines(result.Stderr)
	for _, fragment := range fragments {
		assert.Contains(t, stderr[len(stderr)-1], fragment)
	}
	assert.NotContains(t, result.Stderr, "goroutine ")
}

// splitLines splits output into lines, ignoring a final newline.
func splitLines(output string) []string { return strings.Split(strings.TrimSuffix(output, "\n"), "\n") }
