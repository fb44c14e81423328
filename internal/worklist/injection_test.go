package worklist

import (
	"fmt"
	"strings"
	"testing"

	"encoding/json/v2"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const anyArguments, noArguments, oneArgument = `null`, `[]`, `[{"name": "x", "pattern": ".*"}]`

func parseCommand(t *testing.T, command, arguments string) (*List, error) {
	t.Helper()
	words := strings.Fields(command)
	args, err := json.Marshal(words[1:])
	require.NoError(t, err)
	return parseList(fmt.Sprintf(`{"t": {"execFile": %q, "args": %s, "arguments": %s}}`, words[0], args, arguments))
}

func TestLoadRejectsCodeInjection(t *testing.T) {
	for _, testCase := range []struct {
		arguments, expected string
		commands            []string
	}{
		{anyArguments, "remote shell", []string{
			"sh", "/bin/bash", "python3.11", "python3.13t", "/usr/bin/env", "busybox", "node", "perl5.36", "awk", "sudo",
			"sh -c", "bash -ec", "bash -euo pipefail", "bash --", "python -u", "python -W ignore", "python -m", "python -uc", "node -e", "node -p",
			"node --require x", "env A=1", "env -u A", "env -i sh", "env sh -c", "busybox sh", "timeout 5", "sudo -u me nice -n 5 bash",
			"awk -F ,", "pwsh -Command Get-Date", "deno eval",
			"prlimit --as=500000000 sh", "prlimit --as=500000000", "strace -o out /bin/bash -e", "./wrapper.sh python3.13", "uv run python",
			"nice firejail env A=1 sh -c", "docker run -u node image sh", "docker run node node", "kubectl exec pod -- sh",
		}},
		{oneArgument, "part of the code", []string{
			"sh -c {x}", "sh -c", "bash -ec a{x}", "bash -c -e {x}", "bash -o pipefail -c {x}", "sh -c -- {x}", "python -c {x}", "python3 -uc{x}",
			"node -e {x}", "node --eval={x}", "node -pe {x}", "node -p {x}", "perl -e 1 -e {x}", "perl -Mstrict -lne {x}", "ruby -e {x}", "php -r {x}",
			"env sh -c {x}", "env A=1 busybox sh -c {x}", "env -S {x}", "timeout -k 1 5 sh -c {x}", "flock lock -c {x}", "awk {x}",
			"bwrap --bind / / sh -c {x}",
		}},
		{noArguments, "input as code", []string{"sh", "python -u", "python -", "bash -s", "env node", "sh /dev/stdin", "python -i a.py", "firejail sh"}},
	} {
		for _, command := range testCase.commands {
			_, err := parseCommand(t, command, testCase.arguments)
			assert.ErrorContains(t, err, testCase.expected, command)
		}
	}
}

func TestLoadLeavesSafeCommandsUnchanged(t *testing.T) {
	for arguments, commands := range map[string][]string{
		anyArguments: {
			"echo", "shasum", "./run.sh", "sh a.sh", "bash -e a.sh -c", "sh -c code", "sh -c code sh", "python -u a.py", "python -m json.tool",
			"python -c code", "node a.js", "node -e code --", "env A=1 printenv", "busybox ls", "awk {print}", "perl -Mfeature=say a.pl",
			"prlimit --as=1 sh a.sh", "firejail sh -c code sh", "uv run python a.py", "pgrep node", "sudo systemctl restart php8.2",
			"kubectl get node", "./drain.sh node1", "./backup.sh /etc/php", "./report.sh time", "useradd --shell=/bin/sh",
		},
		oneArgument: {"sh", "python -u", "sh -c code sh {x}", "sh -c ${y}", "python -c code {x}", "python a.py -c {x}", "grep -e {x}", "env A={x} a", "awk -v a={x} 1"},
		noArguments: {"env", "env -0", "python3 --version", "node -e code"},
	} {
		for _, command := range commands {
			list, err := parseCommand(t, command, arguments)
			require.NoError(t, err, command)
			assert.Equal(t, strings.Fields(command)[1:], list.Tasks["t"].Args)
		}
	}
}

func TestLoadInsertsFlagTerminatorAfterInlineCode(t *testing.T) {
	for command, expected := range map[string]string{
		"perl -e code":          "-e code -- -e1",
		"env node -e code":      "node -e code -- -e1",
		"firejail perl -e code": "perl -e code -- -e1",
		"node -p code":          "-p code -- -e1",
		"ruby -e code -w {x}":   "-e code -w -- -e1",
		"awk -f a.awk":          "-f a.awk -- -e1",
	} {
		list, err := parseCommand(t, command, oneArgument)
		require.NoError(t, err)
		argv, err := list.Tasks["t"].BuildArgv([]string{"-e1"}, JobPaths{})
		require.NoError(t, err)
		assert.Equal(t, strings.Fields(expected), argv)
	}
}

func FuzzAnalyzeCommandReturnsIndexWithinArgs(f *testing.F) {
	f.Add("env -u A -- timeout 5 node -pe 1 --eval= + - --")
	f.Fuzz(func(t *testing.T, command string) {
		words := strings.Split(command, " ")
		assert.LessOrEqual(t, analyzeCommand(words[0], words[1:], 0).terminatorIndex, len(words)-1)
	})
}
