package testbed

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// GetPSS returns the total proportional set size, in bytes, of the target's processes and their descendants.
func (tb *Testbed) GetPSS() (total int, err error) {
	err = tb.forEachProcFile("", "smaps_rollup", func(content string) error {
		size, err := parseMemoryField(content, "Pss")
		total += size
		return err
	})
	return total, err
}

// GetPeakMemory returns the highest peak resident set size, in bytes, among the target's processes and their descendants.
func (tb *Testbed) GetPeakMemory() (int, error) { return tb.GetPeakMemoryOf("") }

// GetPeakMemoryOf is GetPeakMemory for the processes that have argument on their command line.
func (tb *Testbed) GetPeakMemoryOf(argument string) (peak int, err error) {
	err = tb.forEachProcFile(argument, "status", func(content string) error {
		size, err := parseMemoryField(content, "VmHWM")
		peak = max(peak, size)
		return err
	})
	return peak, err
}

// GetCPUTime returns the total user and system time of the target's processes and their descendants.
func (tb *Testbed) GetCPUTime() (total time.Duration, err error) {
	const (
		clockTick     = 10 * time.Millisecond
		userTimeIndex = 11 // of utime among the fields after the command name; stime follows it
	)
	err = tb.forEachProcFile("", "stat", func(content string) error {
		fields := strings.Fields(content[strings.LastIndexByte(content, ')')+1:])
		var userTicks, systemTicks int
		_, err := fmt.Sscan(strings.Join(fields[userTimeIndex:], " "), &userTicks, &systemTicks)
		total += time.Duration(userTicks+systemTicks) * clockTick
		return err
	})
	return total, err
}

// forEachProcFile calls parse with the content of /proc/PID/fileName for each of the target's processes and their descendants.
// Unless argument is empty, it skips those that do not have it on their command line.
func (tb *Testbed) forEachProcFile(argument, fileName string, parse func(content string) error) error {
	for _, p := range tb.processes {
		for _, pid := range listProcessTree(strconv.Itoa(p.Pid)) {
			if argument != "" && !hasArgument(pid, argument) {
				continue
			}
			content, err := os.ReadFile(filepath.Join("/proc", pid, fileName))
			if errors.Is(err, fs.ErrPermission) {
				return errors.New("only root can read the memory of a process that is not dumpable: run this scenario as root")
			}
			if err == nil {
				err = parse(string(content))
			}
			if err != nil {
				return fmt.Errorf("cannot read /proc/%s/%s (this scenario requires Linux): %w", pid, fileName, err)
			}
		}
	}
	return nil
}

func hasArgument(pid, argument string) bool {
	commandLine, _ := os.ReadFile(filepath.Join("/proc", pid, "cmdline")) // the process may have exited
	return slices.Contains(strings.Split(string(commandLine), "\x00"), argument)
}

// parseMemoryField returns the value, in bytes, of the line "field: N kB" in content.
func parseMemoryField(content, field string) (int, error) {
	_, value, _ := strings.Cut(content, "\n"+field+":")
	var kibibytes int
	_, err := fmt.Sscan(value, &kibibytes)
	return kibibytes * 1024, err
}

// listProcessTree returns pid and the PIDs of all its descendants.
func listProcessTree(pid string) []string {
	pids := []string{pid}
	childrenFiles, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, path := range childrenFiles {
		children, _ := os.ReadFile(path) // the thread may have exited
		for child := range strings.FieldsSeq(string(children)) {
			pids = append(pids, listProcessTree(child)...)
		}
	}
	return pids
}
