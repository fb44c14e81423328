package container

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/worklist"
)

func TestLimitFlagsAllowNoSwapAndIncludeInitThreads(t *testing.T) {
	assert.Empty(t, buildLimitFlags(worklist.Limits{}))
	assert.Equal(t, []string{"--memory=1048576", "--memory-swap=1048576", "--pids-limit=21"},
		buildLimitFlags(worklist.Limits{MemoryBytes: 1 << 20, Processes: 5}))
	assert.Equal(t, []string{"--pids-limit=4194304"}, buildLimitFlags(worklist.Limits{Processes: 1 << 22}))
}

func TestOnlyWarningsAboutRequestedLimitsAreErrors(t *testing.T) {
	memory, processes := worklist.Limits{MemoryBytes: 1 << 20}, worklist.Limits{Processes: 5}
	const prefix = "WARNING: Your kernel does not support "
	assert.ErrorContains(t, CheckLimitWarnings(memory, prefix+"memory limit capabilities"), "limits.memory of 1048576")
	assert.ErrorContains(t, CheckLimitWarnings(processes, prefix+"PIDs limit capabilities"), "limits.processes of 5")
	assert.NoError(t, CheckLimitWarnings(memory, prefix+"PIDs limit capabilities"))
	assert.NoError(t, CheckLimitWarnings(memory, prefix+"swap limit capabilities"))
}

func TestMonitorReadsCgroupV2(t *testing.T) {
	for _, path := range []string{"/", "/machine.slice/job.scope"} { // a private cgroup namespace, and the host's
		root := t.TempDir()
		require.NoError(t, os.MkdirAll(root+path, 0o700))
		require.NoError(t, os.WriteFile(root+"/cgroup.controllers", nil, 0o600))
		writeFile := func(name, content string) {
			require.NoError(t, os.WriteFile(filepath.Join(root, path, name), []byte(content), 0o600))
		}
		createMonitor := func() (*cgroupMonitor, error) {
			return newCgroupMonitor(worklist.Limits{MemoryBytes: 1 << 20, Processes: 5}, root, "0::"+path+"\n")
		}

		writeFile("memory.max", "max\n")
		_, err := createMonitor()
		require.ErrorContains(t, err, "cannot enforce limits.memory of 1048576")
		writeFile("memory.max", "1048576\n")
		_, err = createMonitor()
		require.ErrorContains(t, err, "cannot enforce limits.processes of 5")
		writeFile("pids.max", "21\n")
		monitor, err := createMonitor()
		require.NoError(t, err)

		writeFile("memory.events", "max 7\noom 0\noom_kill 0\n")
		writeFile("pids.events", "max 0\n")
		assert.Empty(t, monitor.describeExceededLimit())
		writeFile("pids.events", "max 1\n")
		assert.Contains(t, monitor.describeExceededLimit(), "limits.processes of 5")
		writeFile("memory.events", "max 9\noom 1\noom_kill 1\n")
		assert.Contains(t, monitor.describeExceededLimit(), "limits.memory of 1048576")
	}
}
