package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Indexes of the fields of /proc/PID/stat that follow the command name.
const (
	statState      = 0
	statUserTime   = 11
	statSystemTime = 12
)

// clockTick is the unit of the CPU times in /proc/PID/stat.
const clockTick = 10 * time.Millisecond

func readProcFile(pid int, name string) string {
	return readFileOrEmpty(fmt.Sprintf("/proc/%d/%s", pid, name))
}

// readStatFields returns the fields of /proc/PID/stat after the command name, or none if the process does not
// exist.
func readStatFields(pid int) []string {
	line := readProcFile(pid, "stat")
	return strings.Fields(line[strings.LastIndex(line, ")")+1:])
}

// parseIntegers returns the whitespace-separated fields of text that are integers.
func parseIntegers(text string) (found []int) {
	for word := range strings.FieldsSeq(text) {
		if number, err := strconv.Atoi(word); err == nil {
			found = append(found, number)
		}
	}
	return found
}

// IsAlive reports whether the process exists and is not a zombie.
func IsAlive(pid int) bool {
	fields := readStatFields(pid)
	return len(fields) > 0 && fields[statState] != "Z" && fields[statState] != "X"
}

// GetCommandLine returns the arguments of the process, joined by spaces.
func GetCommandLine(pid int) string {
	return strings.TrimSpace(strings.ReplaceAll(readProcFile(pid, "cmdline"), "\x00", " "))
}

// ListChildren returns the direct children of a process, including zombies.
func ListChildren(pid int) (children []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children = append(children, parseIntegers(readFileOrEmpty(list))...)
	}
	slices.Sort(children)
	return slices.Compact(children)
}

// ListDescendants returns the descendants of a process, including zombies, each parent before its children.
func ListDescendants(pid int) (descendants []int) {
	for _, child := range ListChildren(pid) {
		descendants = append(descendants, child)
		descendants = append(descendants, ListDescendants(child)...)
	}
	return descendants
}

// Kill sends signal to a process, which must exist.
func Kill(t testing.TB, pid int, signal syscall.Signal) {
	t.Helper()
	require.Greater(t, pid, 1, "not a process of this test")
	require.NoError(t, syscall.Kill(pid, signal))
}

// GetCPUTime returns the user and system time of the process, excluding its children.
func GetCPUTime(t testing.TB, pid int) time.Duration {
	t.Helper()
	fields := readStatFields(pid)
	require.NotEmpty(t, fields, "process %d does not exist", pid)
	ticks := parseIntegers(fields[statUserTime] + " " + fields[statSystemTime])
	return time.Duration(ticks[0]+ticks[1]) * clockTick
}

// GetPeakMemory returns the peak resident set size of the process in bytes.
func GetPeakMemory(t testing.TB, pid int) int {
	t.Helper()
	_, rest, found := strings.Cut(readProcFile(pid, "status"), "VmHWM:")
	require.True(t, found, "process %d does not exist", pid)
	return parseIntegers(rest)[0] << 10
}

// listProcessesIn returns the live processes whose working directory is in or below directory, and their
// descendants. This finds a test's processes even after they have been reparented.
func listProcessesIn(directory string) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// Only root can read the working directory of a role, so the program path is matched too.
		cwd, _ := os.Readlink("/proc/" + entry.Name() + "/cwd")
		if strings.HasPrefix(cwd+"/", directory+"/") || strings.HasPrefix(readProcFile(pid, "cmdline"), directory+"/") {
			pids = append(pids, pid)
			pids = append(pids, ListDescendants(pid)...)
		}
	}
	slices.Sort(pids)
	return slices.DeleteFunc(slices.Compact(pids), func(pid int) bool { return !IsAlive(pid) })
}

// killProcessesIn kills the processes that listProcessesIn finds, and returns those still alive after
// DefaultTimeout.
func killProcessesIn(directory string) (remaining []int) {
	pollUntil(func() bool {
		remaining = listProcessesIn(directory)
		for _, pid := range remaining {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return len(remaining) == 0
	})
	return remaining
}
