package integration

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// createStoppedProject returns a project whose private Redis has one finished ticket in its
// snapshot and one in the commands after it, and the name of its last append-only file.
func createStoppedProject(t *testing.T) (p *harness.Project, tickets []string, lastFile string) {
	t.Helper()
	p = harness.New(t, harness.Setup{})
	up := p.StartUp()
	tickets = append(tickets, p.RunJob("echo").Ticket)
	p.RewritePrivateRedisData()
	tickets = append(tickets, p.RunJob("echo").Ticket)
	up.Stop()
	names := p.ListAppendOnlyFiles()
	return p, tickets, names[len(names)-1]
}

func assertTicketsEnded(t *testing.T, p *harness.Project, tickets []string) {
	t.Helper()
	for _, ticket := range tickets {
		assert.Equal(t, "end", p.GetStatus(ticket))
	}
}

// convertToSingleFile gives the data the layout of Redis 6.2, which later versions also load.
func convertToSingleFile(t *testing.T, p *harness.Project) (name string) {
	t.Helper()
	var content strings.Builder
	for _, name := range p.ListAppendOnlyFiles() {
		content.WriteString(p.ReadFile(name))
	}
	require.NoError(t, os.RemoveAll(p.Path(".workaholic/redis/appendonlydir")))
	name = ".workaholic/redis/appendonly.aof"
	p.WriteFile(name, content.String())
	return name
}

func TestUpTrimsNULTailOfAppendOnlyFile(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		partialCommand string
		isSingleFile   bool
	}{
		"after a complete command": {},
		"after a partial command":  {partialCommand: "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$9\r\nval"},
		"in a single file":         {isSingleFile: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, tickets, file := createStoppedProject(t)
			if test.isSingleFile {
				file = convertToSingleFile(t, p)
			}
			content := p.ReadFile(file) + test.partialCommand + strings.Repeat("\x00", 4096)
			p.WriteFile(file, content)

			result := p.Run("check")
			assert.Zero(t, result.Code)
			assert.Contains(t, result.Stderr, file+" ends with 4096 NUL bytes")
			assert.Equal(t, content, p.ReadFile(file))

			up := p.StartUp()
			up.WaitForOutput("trimmed NUL bytes")
			assert.Regexp(t, `byte_count\W+4096`, up.Output())
			tickets = append(tickets, p.RunJob("echo").Ticket)
			up.Stop()
			p.StartUp()
			assertTicketsEnded(t, p, tickets)
			assert.NotContains(t, p.ListPrivateRedisKeys(), "k")
		})
	}
}

func TestCorruptAppendOnlyFileFailsUpAndCheckWithRecoverySteps(t *testing.T) {
	t.Parallel()
	p, tickets, file := createStoppedProject(t)
	content := p.ReadFile(file) + "\x00\x00\x00*1\r\n$4\r\nPING\r\n\x00\x00"
	p.WriteFile(file, content)

	assertCommandFailed(t, p.Run("up"), file, "corrupt", "from a backup", "truncate -s")
	result := p.Run("check")
	assertCommandFailed(t, result, file, "corrupt", "from a backup", "truncate -s")
	assert.Equal(t, content, p.ReadFile(file))

	_, recoveryCommand, _ := strings.Cut(result.Stderr, " with: ")
	require.NoError(t, exec.Command("sh", "-c", recoveryCommand).Run())
	p.StartUp()
	assertTicketsEnded(t, p, tickets)
}

func TestUnknownCommandInAppendOnlyFileFailsUpWithRecoverySteps(t *testing.T) {
	t.Parallel()
	p, _, file := createStoppedProject(t)
	p.WriteFile(file, p.ReadFile(file)+"*1\r\n$7\r\nUNKNOWN\r\n")
	assertCommandFailed(t, p.Run("up"), "UNKNOWN", "from a backup")
}

func TestCheckIgnoresWriteInProgress(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.StartUp()
	redisPID := p.GetPrivateRedisPID()
	harness.Kill(t, redisPID, syscall.SIGSTOP)
	defer harness.Kill(t, redisPID, syscall.SIGCONT)
	harness.WaitUntil(t, "Redis to be stopped", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", redisPID))
		return strings.Contains(string(status), "T (stopped)")
	})
	names := p.ListAppendOnlyFiles()
	file := names[len(names)-1]
	p.WriteFile(file, p.ReadFile(file)+"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$9\r\n\x00\x00")
	runAndGetStdout(t, p, "check")
}

func TestCheckPassesDuringAppendOnlyFileRewrites(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.StartUp()
	for range 5 {
		check := p.Start("check")
		p.Submit("echo")
		p.RewritePrivateRedisData()
		require.Zero(t, check.Wait(), check.Stderr())
		assert.NotContains(t, check.Stderr(), "NUL")
	}
}
