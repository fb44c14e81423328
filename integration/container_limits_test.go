package integration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestContainerJobOverLimitFailsWithLimitReason(t *testing.T) {
	t.Parallel()
	// dd allocates one block. The kernel prefers a process with a high oom_score_adj.
	h := newContainerHost(t, harness.Setup{Worklist: `{
	  "within":   {"execFile": "sh", "limits": {"memory": "64mb", "processes": 3}, "container": {IMAGE}, "args": ["-c",
	               "dd if=/dev/zero of=/dev/null bs=32M count=1; sleep 0.2 & sleep 0.2 & wait; cd /sys/fs/cgroup; cat memory.max pids.max memory/memory.limit_in_bytes pids/pids.max 2>/dev/null; true"]},
	  "child":    {"execFile": "sh", "limits": {"memory": "64mb"}, "container": {IMAGE}, "args": ["-c",
	               "dd if=/dev/zero of=/dev/null bs=200M count=1; sleep 600"]},
	  "init":     {"execFile": "sh", "limits": {"memory": "48mb"}, "container": {IMAGE}, "args": ["-c",
	               "echo 1000 >/proc/1/oom_score_adj; exec dd if=/dev/zero of=/dev/null bs=200M count=1"]},
	  "forks":    {"execFile": "sh", "limits": {"processes": 5}, "container": {IMAGE}, "args": ["-c",
	               "for i in $(seq 50); do setsid sleep 600 & done; wait"]},
	  "resident": {"execFile": "sh", "resident": {}, "limits": {"memory": "48mb"}, "container": {IMAGE}, "args": ["-c",
	               "read job; exec dd if=/dev/zero of=/dev/null bs=200M count=1"]}
	}`})
	h.StartUp()

	record := h.RunJob("within")
	assert.Equal(t, []string{"67108864", "19"}, splitLines(record.Stdout))
	assert.InDelta(t, 48<<20, record.MaxRSSBytes, 16<<20)
	for taskName, expected := range map[string]string{
		"child":    "limits.memory of 67108864 bytes",
		"init":     "limits.memory of 50331648 bytes",
		"forks":    "limits.processes of 5",
		"resident": "limits.memory of 50331648 bytes",
	} {
		assert.Contains(t, h.WaitForFailure(h.Submit(taskName), "limit").Error, expected, taskName)
	}
	h.assertCleanedUp()
}

func TestContainerIsNotStartedIfEngineDiscardsLimit(t *testing.T) {
	t.Parallel()
	binDirectory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(binDirectory, "podman"), []byte(`#!/bin/sh
	  case $1 in
	  create) echo 'Resource limits are not supported and ignored on cgroups V1 rootless systems' >&2;;
	  start) echo started;;
	  esac`), 0o700))
	p := harness.New(t, harness.Setup{
		Env: []string{"PATH=" + binDirectory + ":" + os.Getenv("PATH")},
		Worklist: `{
		  "limits": {"execFile": "true", "limits": {"processes": 5}, "container": {"image": "any"}},
		  "memory": {"execFile": "true", "container": {"image": "any", "memory": "64m"}}
		}`,
	})
	p.StartUp()
	record := p.WaitForFailure(p.Submit("limits"), "spawn")
	assert.Regexp(t, `cannot enforce limits.processes of 5 \(Resource limits are not supported`, record.Error)
	assert.Empty(t, record.Stdout)
	assert.Equal(t, "started\n", p.RunJob("memory").Stdout)
}
