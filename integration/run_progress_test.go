package integration

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestRunDrawsProgressBarBelowOutput(t *testing.T) {
	t.Parallel()
	p := harness.New(t, liveMessageSetup)
	p.StartUp()
	cmd := p.NewCommand("run", "steps", p.Path("job"))
	stdout, err := os.Create(p.Path("stdout"))
	require.NoError(t, err)
	defer stdout.Close()
	cmd.Stdout = stdout
	readTerminal := startOnTerminal(t, cmd)
	runStep := func(name, commands, expectedSuffix string) {
		p.ReplaceFile(name, commands)
		harness.WaitUntil(t, expectedSuffix, func() bool { return strings.HasSuffix(readTerminal(), expectedSuffix) })
	}
	runStep("job.1", formatMessageCommand(`{"progress":0.5}`), "[###############...............]  50%")
	runStep("job.2", formatMessageCommand(`{"progress":0.9}`)+"echo data; printf half >&2", "half")
	runStep("job.3", "echo ' a line' >&2", "half a line\r\n[###########################...]  90%")
	runStep("job.4", "exit 0", "90%\r\x1b[K")
	require.NoError(t, cmd.Wait())
	erasedBars := regexp.MustCompile(`\[[#.]+\] +\d+%\r\x1b\[K|workaholic: queued.*\n`)
	assert.Equal(t, "half a line\r\n", erasedBars.ReplaceAllString(readTerminal(), ""))
	assert.Equal(t, "data\n", p.ReadFile("stdout"))
}
