package integration

import (
	"bufio"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const mapSubmitSecret = "map-submit-secret-0123456789abcdef"

// newMapProject returns a project whose commands use a token with only the submit scope.
// The task "gate" prints its second argument once the file named by its first exists.
func newMapProject(t *testing.T) *harness.Project {
	t.Helper()
	const adminSecret = "map-admin-secret-0123456789abcdef"
	p := harness.New(t, harness.Setup{
		Config: harness.Config{"front.host": "127.0.0.1", "front.tokens": []map[string]any{
			{"name": "admin", "secret": adminSecret, "scopes": []string{"admin"}},
			{"name": "map", "secret": mapSubmitSecret, "scopes": []string{"submit"}},
		}},
		Worklist: `{
			"printf": {"execFile": "./printf.sh"},
			"cat": {"execFile": "./cat.sh"},
			"check": {"execFile": "./check.sh"},
			"gate": {"execFile": "./gate.sh"},
			"short": {"execFile": "./printf.sh", "outputLimit": 1024},
			"digits": {"execFile": "echo", "arguments": [{"name": "n", "pattern": "[0-9]+"}], "partition": {"key": "{n}"}},
			"skip": {"execFile": "echo", "partition": {"onConflict": "skip"}},
			"coalesce": {"execFile": "echo", "partition": {"onConflict": "coalesce"}}}`,
		Scripts: map[string]string{
			"printf.sh": `printf "$@"`,
			"cat.sh":    `printf %s "$1"; cat`,
			"check.sh":  `echo "$2" >>"$1.runs"; if [ -e "$1.$2" ]; then echo partial; printf "bad $2" >&2; exit 3; fi; echo "ok $2"`,
			"gate.sh":   `until [ -e "$1" ]; do sleep 0.02; done; echo "$1"`,
		},
	})
	p.Credential = adminSecret
	p.Env = append(p.Env, "WORKAHOLIC_TOKEN="+mapSubmitSecret)
	return p
}

func runMap(p *harness.Project, stdin string, args ...string) harness.Result {
	return runWithStdin(p, stdin, append([]string{"map"}, args...)...)
}

// startMap starts map with a pipe as its stdin.
func startMap(t *testing.T, p *harness.Project, args ...string) (*harness.Process, io.WriteCloser) {
	t.Helper()
	cmd := p.NewCommand(append([]string{"map"}, args...)...)
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	return p.Launch(cmd), stdin
}

func writeItems(t *testing.T, stdin io.Writer, items string) {
	t.Helper()
	_, err := io.WriteString(stdin, items)
	require.NoError(t, err)
}

func formatSequence(count int) string {
	var lines strings.Builder
	for number := range count {
		fmt.Fprintln(&lines, number)
	}
	return lines.String()
}

func TestMapPrintsResults(t *testing.T) {
	t.Parallel()
	p := newMapProject(t)
	p.StartUp()
	runSubtest := newSubtestRunner(t, p)

	runSubtest("items reach the job exactly", func(t *testing.T, p *harness.Project) {
		assert.Equal(t, harness.Result{Stdout: "[a b][][-c][d]"}, runMap(p, "a b\r\n\n-c\nd", "printf", "[%s]"))
		assert.Equal(t, harness.Result{Stdout: "[a\nb=a\nb][\xff=\xff][c\r=c\r]"},
			runMap(p, "a\nb\x00\xff\x00c\r\x00", "-0", "printf", "[%s]", "{}={}"))
		assert.Equal(t, harness.Result{}, runMap(p, "", "printf"))
	})
	runSubtest("binary and large output is exact", func(t *testing.T, p *harness.Project) {
		expected := "\xff\x00\xfe" + "\xf0\x90\x80" + strings.Repeat("0", 200_000) + "é"
		assert.Equal(t, harness.Result{Stdout: expected}, runMap(p, `\377\000\376`+"\n"+`\360\220\200`+"\n%0200000d\né\n", "printf"))
	})
	runSubtest("job flags apply to every job", func(t *testing.T, p *harness.Project) {
		for _, input := range []string{"text", "\xff\x00"} {
			p.WriteFile("input", input)
			assert.Equal(t, harness.Result{Stdout: "a" + input + "b" + input}, runMap(p, "a\nb\n", "--input", "input", "cat"))
		}
		var arguments []string
		for line := range strings.Lines(runMap(p, "a\nb\n", "--json", "--priority", "7", "--label", "run=json", "printf").Stdout) {
			var record harness.Record
			require.NoError(t, json.Unmarshal([]byte(line), &record))
			assert.Equal(t, new(7), record.Priority)
			assert.Equal(t, record.Argument[0], record.Stdout)
			arguments = append(arguments, record.Argument...)
		}
		assert.Equal(t, []string{"a", "b"}, arguments)
		assert.Len(t, p.ListRecords("label=run%3Djson"), 2)
	})
	runSubtest("a failed item is named after its stderr", func(t *testing.T, p *harness.Project) {
		p.WriteFile("failure.b", "")
		result := runMap(p, "a\nb\nc\n", "check", "failure")
		assert.Equal(t, 1, result.Code)
		assert.Equal(t, "ok a\npartial\nok c\n", result.Stdout)
		assert.Regexp(t, `^bad b\nworkaholic: line 2 "b": failed \(exit: .*\nworkaholic: 1 of 3 items failed\n$`, result.Stderr)
	})
	runSubtest("truncation is a failure", func(t *testing.T, p *harness.Project) {
		for _, format := range []string{"--json=false", "--json"} {
			result := runMap(p, "%02000d\n", format, "short")
			assert.Equal(t, 1, result.Code)
			assert.Contains(t, result.Stderr, `line 1 "%02000d": 976 bytes were truncated from its stdout`)
		}
	})
	runSubtest("rejected items do not affect the others", func(t *testing.T, p *harness.Project) {
		result := runMap(p, "1\nx\n2\n"+strings.Repeat("3", 300)+"\n"+strings.Repeat("4", 200_000)+"\n\xff\n5\n", "digits")
		assert.Equal(t, 1, result.Code)
		assert.Equal(t, "1\n2\n5\n", result.Stdout)
		assert.Regexp(t, `line 2 "x": rejected: .*\n.*line 4 "3+": rejected: .*\n.*line 5 "4+": rejected: .*\n.*line 6 "\\xff": rejected: .*\n.*4 of 7`, result.Stderr)
	})
	runSubtest("an error of the command is printed once", func(t *testing.T, p *harness.Project) {
		for expected, args := range map[string][]string{
			"prnitf": {"prnitf"}, "priority": {"--priority", "500", "printf"}, "--input": {"--input", "-", "cat"},
			"--resume": {"--resume", "", "cat"}, "--key": {"--resume", "a", "--key", "b", "cat"}, "TASK": {},
		} {
			result := runMap(p, "a\nb\n", args...)
			assert.Equal(t, 1, result.Code)
			assert.Regexp(t, "^workaholic: .*"+expected+".*\n$", result.Stderr)
		}
	})
	runSubtest("onConflict never yields another item's output", func(t *testing.T, p *harness.Project) {
		for task, expected := range map[string]struct{ stdout, stderr string }{
			"skip": {"a\n", `line 2 "b": skipped`}, "coalesce": {"b\n", `line 1 "a": failed (superseded`},
		} {
			p.PostTaskAction("pause", task).RequireOK()
			process, stdin := startMap(t, p, "--unordered", "--resume", "conflict", task)
			writeItems(t, stdin, "a\nb\n")
			require.NoError(t, stdin.Close())
			process.WaitForOutput(expected.stderr)
			p.PostTaskAction("resume", task).RequireOK()
			assert.Equal(t, 1, process.Wait())
			assert.Equal(t, expected.stdout, process.Stdout())
			assert.Equal(t, harness.Result{Stdout: "a\nb\n"}, runMap(p, "a\nb\n", "--resume", "conflict", task))
		}
	})
	runSubtest("resume runs only failed and new items", func(t *testing.T, p *harness.Project) {
		runItems := func(items string) harness.Result { return runMap(p, items, "--resume", "r", "check", "resume") }
		p.WriteFile("resume.b", "")
		for range 2 {
			assert.Equal(t, 1, runItems("a\nb\na\n").Code)
		}
		require.NoError(t, os.Remove(p.Path("resume.b")))
		for range 2 {
			assert.Equal(t, harness.Result{Stdout: "ok c\nok a\nok a\nok b\nok a\n"}, runItems("c\na\na\nb\na\n"))
		}
		assert.Equal(t, []string{"a", "a", "a", "b", "b", "b", "c"}, slices.Sorted(strings.FieldsSeq(p.ReadFile("resume.runs"))))
		assert.Contains(t, runMap(p, "a\n", "--resume", "r", "--priority", "1", "check", "resume").Stderr, "needs the same job flags")
	})
	runSubtest("a terminal shows progress", func(t *testing.T, p *harness.Project) {
		cmd := p.NewCommand("map", "printf")
		cmd.Stdin = strings.NewReader("a\nb\n")
		readOutput := startOnTerminal(t, cmd)
		require.NoError(t, cmd.Wait())
		harness.WaitUntil(t, "the progress bar", func() bool { return strings.Contains(readOutput(), " of 2 items") })
	})
}

func TestMapOrdersResultsAndStreamsSlowInput(t *testing.T) {
	t.Parallel()
	p := newMapProject(t)
	p.Configure(harness.Config{"worker.number": 3})
	p.StartUp()
	p.WriteFile("open", "")
	for gate, flag := range map[string]string{"unordered": "--unordered", "ordered": "--unordered=false"} {
		process, stdin := startMap(t, p, flag, "--label", "run="+gate, "gate")
		writeItems(t, stdin, "./open\n")
		process.WaitForOutput("./open\n")
		writeItems(t, stdin, gate+"\nopen\n")
		require.NoError(t, stdin.Close())
		harness.WaitForValue(t, "the successes", 2, func() int { return len(p.ListRecords("status=end&label=run%3D" + gate)) })
		expected := "./open\nordered\nopen\n"
		if gate == "unordered" {
			process.WaitForOutput("./open\nopen\n")
			expected = "./open\nopen\nunordered\n"
		}
		p.WriteFile(gate, "")
		assert.Equal(t, 0, process.Wait())
		assert.Equal(t, expected, process.Stdout())
	}
}

func TestMapCancelsUnfinishedJobs(t *testing.T) {
	t.Parallel()
	p := newMapProject(t)
	p.StartUp()
	p.WriteFile("open", "")
	countTickets := func(query string) int {
		counts := harness.Decode[map[string]int](p.Get("/work/count?" + query))
		return counts["queue"] + counts["assigned"] + counts["end"] + counts["error"]
	}
	waitForTickets := func(query string, expected int) {
		harness.WaitForValue(t, query, expected, func() int { return countTickets(query) })
	}

	process, stdin := startMap(t, p, "--label", "run=interrupt", "--delay", "1h", "printf")
	writeItems(t, stdin, formatSequence(5000))
	const windowSize = 4096
	waitForTickets("label=run%3Dinterrupt", windowSize)
	process.Signal(syscall.SIGINT)
	assert.Equal(t, 130, process.Wait())
	assert.Equal(t, "workaholic: interrupted; cancelled 4,096 unfinished jobs\n", process.Stderr())
	assert.Equal(t, windowSize, countTickets("reason=cancelled"))

	resumeArgs := []string{"--label", "run=resume", "--resume", "r", "gate"}
	process, stdin = startMap(t, p, resumeArgs...)
	writeItems(t, stdin, "resumed\n")
	waitForTickets("label=run%3Dresume", 1)
	process.Signal(syscall.SIGINT)
	assert.Equal(t, 130, process.Wait())
	p.WriteFile("resumed", "")
	assert.Equal(t, harness.Result{Stdout: "resumed\n"}, runMap(p, "resumed\n", resumeArgs...))
	assert.Equal(t, 1, countTickets("label=run%3Dresume"))

	cmd := p.NewCommand("map", "--label", "run=pipe", "gate")
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader("open\nlater\nnever\nnever\n"), &stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	assert.Equal(t, "open\n", line)
	require.NoError(t, stdout.Close())
	p.WriteFile("later", "")
	require.EqualError(t, cmd.Wait(), "exit status 141")
	assert.Empty(t, stderr.String())
	waitForTickets("label=run%3Dpipe&reason=cancelled", 2)
}

func TestMapSurvivesLostResponseAndFrontRestart(t *testing.T) {
	t.Parallel()
	p := newMapProject(t)
	boss := p.StartUp()
	proxy, address := startFrontProxy(t, p)
	proxy.DropReply("outcomes")
	process, stdin := startMap(t, p, "--url", address, "check", "restart")
	writeItems(t, stdin, "a\n")
	process.WaitForOutput("ok a\n")
	assert.Equal(t, 1, proxy.CountDroppedReplies())
	writeItems(t, stdin, "b\n")
	harness.Kill(t, boss.WaitForFrontPID(), syscall.SIGKILL)
	writeItems(t, stdin, "c\n")
	require.NoError(t, stdin.Close())
	assert.Equal(t, 0, process.Wait())
	assert.Equal(t, "ok a\nok b\nok c\n", process.Stdout())
	assert.ElementsMatch(t, []string{"a", "b", "c"}, strings.Fields(p.ReadFile("restart.runs")))
}

func TestDocumentedMapExampleWorks(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: readDocsExample(t, "map.md", "jsonc")})
	p.StartUp()
	process := runDocsScript(t, p, "map.md")
	assert.Equal(t, strings.TrimSpace(readDocsExample(t, "map.md", "text")), strings.TrimSpace(process.Stdout()))
}

func TestSubmitReportsOutcomes(t *testing.T) {
	t.Parallel()
	p := newMapProject(t)
	p.StartUp()
	p.PostTaskAction("pause", "skip").RequireOK()
	getOutcomes := func(path string, data any) []string {
		return harness.Decode[struct {
			Outcomes []string `json:"outcomes"`
		}](p.Post(path, map[string]any{"data": data})).Outcomes
	}
	first, second := harness.Job{Task: "skip", IdempotencyKey: "a"}, harness.Job{Task: "skip", IdempotencyKey: "b"}
	assert.Equal(t, []string{"queued"}, getOutcomes("/work/new?outcomes=1", first))
	assert.Equal(t, []string{"repeated"}, getOutcomes("/work/new?outcomes=1", first))
	batch := []harness.Job{first, second, {Task: "cat"}}
	assert.Equal(t, []string{"repeated", "skipped", "queued"}, getOutcomes("/work/batch?outcomes=1", batch))
	assert.Empty(t, getOutcomes("/work/batch", batch))
}
