package container

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"workaholic/internal/worklist"
)

// initThreadAllowance is added to limits.processes, since the engine's limit counts the threads of
// the init process too, and before that those of the OCI runtime.
const initThreadAllowance = 16

// These patterns match the warnings with which the engines create a container without a requested limit.
const (
	discardedMemoryPattern    = `(?im)^.*(not support memory limit|resource limits are not supported).*$`
	discardedProcessesPattern = `(?im)^.*(not support pids limit|resource limits are not supported).*$`
)

// buildLimitFlags returns the flags of the create command that apply limits.
func buildLimitFlags(limits worklist.Limits) (flags []string) {
	if limits.MemoryBytes > 0 { // --memory-swap is the sum of memory and swap
		flags = append(flags, fmt.Sprintf("--memory=%d", limits.MemoryBytes), fmt.Sprintf("--memory-swap=%d", limits.MemoryBytes))
	}
	if limits.Processes > 0 {
		flags = append(flags, fmt.Sprintf("--pids-limit=%d", getPIDsLimit(limits)))
	}
	return flags
}

// getPIDsLimit returns the engine's limit for limits.Processes, or 0. The kernel rejects one above its highest PID.
func getPIDsLimit(limits worklist.Limits) int64 {
	const maxPIDsLimit = 1 << 22
	if limits.Processes == 0 {
		return 0
	}
	return min(int64(limits.Processes)+initThreadAllowance, maxPIDsLimit)
}

// CheckLimitWarnings returns an error if the create command's stderr shows that the engine discarded one of limits.
func CheckLimitWarnings(limits worklist.Limits, stderr string) error {
	if limits.MemoryBytes > 0 {
		if warning := regexp.MustCompile(discardedMemoryPattern).FindString(stderr); warning != "" {
			return newUnenforcedError("memory", limits.MemoryBytes, strings.TrimSpace(warning))
		}
	}
	if limits.Processes > 0 {
		if warning := regexp.MustCompile(discardedProcessesPattern).FindString(stderr); warning != "" {
			return newUnenforcedError("processes", int64(limits.Processes), strings.TrimSpace(warning))
		}
	}
	return nil
}

func newUnenforcedError(key string, value int64, cause string) error {
	return fmt.Errorf("the container engine cannot enforce limits.%s of %d (%s); enable or delegate its cgroup controller, or remove the limit",
		key, value, cause)
}

// DescribeOOMKill returns the error message of a job in whose container the kernel killed a process for lack of memory.
func DescribeOOMKill(limits worklist.Limits) string {
	return fmt.Sprintf("its container reached its limits.memory of %d bytes, and the kernel killed a process", limits.MemoryBytes)
}

// HasOOMMarker reports whether podman's monitor process has created its marker of an out-of-memory
// kill, in the start command's working directory. Podman 4.3 does not read it, and reports no such kill.
func (c Container) HasOOMMarker() bool {
	_, err := os.Lstat(filepath.Join(c.dir, "oom"))
	return err == nil
}

// BuildOOMQueryCommand returns the command that prints "true" if the engine has recorded an out-of-memory kill.
func (c Container) BuildOOMQueryCommand() []string {
	return []string{c.engine, "container", "inspect", "--format={{.State.OOMKilled}}", c.Name()}
}
