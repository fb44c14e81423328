//go:build packages

package packages

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

var (
	shellBlockPattern = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// Matches a command, and the optional comment below it that shows its output.
	commandPattern  = regexp.MustCompile(`(?m)^([^#\n].*)\n(?:# (.*)\n)?`)
	ticketIDPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

func TestReadmeCommandsPrintDocumentedOutput(t *testing.T) {
	p := harness.New(t, harness.Setup{})
	directory := cloneRepository(t, p)
	runCommand(t, directory, []string{"CGO_ENABLED=0"}, "go", "build", "./...") // so that no wait below includes a cold build
	startShell := func(line string) *harness.Process {
		cmd := exec.Command("sh", "-c", "exec "+strings.ReplaceAll(line, ":8007", fmt.Sprint(":", p.Port)))
		cmd.Dir = directory
		cmd.Env = append(os.Environ(), formatFrontPortVariable(p))
		return p.Launch(cmd)
	}

	var server *harness.Process
	var ticket string
	var comparedCount int
	for _, command := range extractCommands(p.ReadFile("clone/README.md")) {
		line, expectedOutput := command[1], command[2]
		switch line {
		case "scripts/start":
			server = p.WaitForReady(startShell(line))
			continue
		case "scripts/test": // other CI steps run it
			continue
		}
		process := startShell(strings.ReplaceAll(line, "TICKET", ticket))
		require.Zero(t, process.Wait(), line)
		if ticket == "" {
			ticket = ticketIDPattern.FindString(process.Stdout())
		}
		if expectedOutput != "" {
			pattern := strings.NewReplacer("…", ".*", "TICKET", ticket).Replace(regexp.QuoteMeta(expectedOutput))
			assert.Regexp(t, "^"+pattern+"$", strings.TrimSpace(process.Stdout()), line)
			comparedCount++
		}
	}
	assert.Positive(t, comparedCount)

	require.NotNil(t, server)
	server.InterruptGroup()
	assert.Zero(t, server.Wait())
	p.WaitForNoProcesses()
}

func extractCommands(page string) (commands [][]string) {
	for _, block := range shellBlockPattern.FindAllStringSubmatch(page, -1) {
		commands = append(commands, commandPattern.FindAllStringSubmatch(block[1], -1)...)
	}
	return commands
}
