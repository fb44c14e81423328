package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestJobRunsInIsolatedProcessEnvironment(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, harness.Setup{
		Worklist: `{
		  "adds":        {"execFile": "printenv", "env": {"Mixed.Case": "task"}, "env_file": "job.env"},
		  "replaces":    {"execFile": "/usr/bin/printenv", "options": {"env": {"ONLY": "this"}}},
		  "stdin":       {"execFile": "cat"},
		  "descriptors": {"execFile": "ls", "args": ["/proc/self/fd"]},
		  "group":       {"execFile": "cut", "args": ["-d ", "-f1,5", "/proc/self/stat"]},
		  "signals":     {"execFile": "grep", "args": ["-E", "Sig(Blk|Ign)", "/proc/self/status"]}
		}`,
		Redis: harness.StartRedis(t),
		Env:   []string{"INHERITED=worker", "WORKAHOLIC_LOG_LEVEL=info", "WORKAHOLIC_TICKET=outer"},
	})
	shared.WriteFile("job.env", "# a comment\nFROM_FILE=\"two words\"\n")
	shared.StartUp()
	getJobVariables := func(record harness.Record) []string {
		return []string{"WORKAHOLIC_TICKET=" + record.Ticket, "WORKAHOLIC_TASK=" + record.TaskName, "WORKAHOLIC_ATTEMPT=1"}
	}
	filterVariables := func(record harness.Record, prefix string) (found []string) {
		for _, entry := range splitLines(record.Stdout) {
			if strings.HasPrefix(entry, prefix) && !strings.HasPrefix(entry, "WORKAHOLIC_OWNER=") {
				found = append(found, entry)
			}
		}
		return found
	}

	t.Run("env and env_file add to the worker's environment", func(t *testing.T) {
		record := shared.WithTest(t).RunJob("adds")
		assert.Subset(t, splitLines(record.Stdout), []string{"INHERITED=worker", "Mixed.Case=task", "FROM_FILE=two words"})
		assert.ElementsMatch(t, getJobVariables(record), filterVariables(record, "WORKAHOLIC_"))
	})
	t.Run("options.env replaces the worker's environment", func(t *testing.T) {
		record := shared.WithTest(t).RunJob("replaces")
		assert.ElementsMatch(t, append(getJobVariables(record), "ONLY=this"), filterVariables(record, ""))
	})
	t.Run("stdin is empty without input", func(t *testing.T) {
		assert.Empty(t, shared.WithTest(t).RunJob("stdin").Stdout)
	})
	t.Run("no other descriptor is inherited", func(t *testing.T) {
		assert.Equal(t, "0\n1\n2\n3\n", shared.WithTest(t).RunJob("descriptors").Stdout, "descriptor 3 is the directory that ls reads")
	})
	t.Run("the job is a process group leader", func(t *testing.T) {
		ids := strings.Fields(shared.WithTest(t).RunJob("group").Stdout)
		require.Len(t, ids, 2)
		assert.Equal(t, ids[0], ids[1])
	})
	t.Run("no signal is blocked, and none up to TERM is ignored", func(t *testing.T) {
		assert.Regexp(t, `^SigBlk:\s0+\nSigIgn:\s\w+0000\n$`, shared.WithTest(t).RunJob("signals").Stdout) // a shell may ignore higher-numbered signals
	})
}

func TestSpawnFailureReportsRootCause(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, harness.Setup{Worklist: `{
	  "CRLF":                {"execFile": "./windows.sh"},
	  "no execute permission":          {"execFile": "./plain.sh"},
	  "missing interpreter": {"execFile": "./bad-shebang.sh"},
	  "missing file":        {"execFile": "./absent.sh"},
	  "missing on PATH":     {"execFile": "no-such-program"},
	  "missing cwd":         {"execFile": "echo", "options": {"cwd": "no-such-dir"}},
	  "directory":              {"execFile": "./sub"},
	  "echo":                {"execFile": "echo"}
	}`})
	shared.WriteExecutable("windows.sh", "#!/bin/sh\r\necho hi\r\n")
	shared.WriteFile("plain.sh", "#!/bin/sh\necho hi\n")
	shared.WriteExecutable("bad-shebang.sh", "#!/no/such/interpreter\n")
	shared.WriteFile("sub/file", "")
	shared.StartUp()

	for task, cause := range map[string]string{
		"CRLF":                  "CRLF",
		"no execute permission": "chmod",
		"missing interpreter":   "/no/such/interpreter",
		"missing file":          "absent.sh",
		"missing on PATH":       "PATH",
		"missing cwd":           "no-such-dir",
		"directory":             "directory",
	} {
		t.Run(task, func(t *testing.T) {
			p := shared.WithTest(t)
			record := p.WaitForFailure(p.Submit(task), "spawn")
			assert.Regexp(t, cause, record.Error)
			if task != "missing file" && task != "missing cwd" {
				assert.NotContains(t, record.Error, "no such file")
			}
		})
	}
	shared.RunJob("echo")
}
