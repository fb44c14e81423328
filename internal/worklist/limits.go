package worklist

import (
	"runtime"

	"workaholic/internal/configfile"
)

const (
	minMemoryLimitBytes = 1 << 20
	maxProcessLimit     = 1 << 22 // Linux's highest process ID
)

// Limits bound a job's whole process tree. A field of 0 is no limit.
type Limits struct {
	MemoryBytes int64
	Processes   int
}

// limitsEntry is the value of the key "limits".
type limitsEntry struct {
	Memory    string `json:"memory"`
	Processes *int   `json:"processes"`
}

func (v *validator) parseLimits(entry *taskEntry) (limits Limits) {
	if entry.Limits == nil {
		return limits
	}
	if runtime.GOOS != "linux" && entry.Container == nil {
		v.fail("limits", "cannot be enforced on %s outside a container; remove it, or add container", runtime.GOOS)
	}
	if memory := entry.Limits.Memory; memory != "" {
		var isValid bool
		if limits.MemoryBytes, isValid = configfile.ParseSize(memory); !isValid || limits.MemoryBytes < minMemoryLimitBytes {
			v.fail("limits.memory", `is %q, but must be a size of at least 1mb, such as "512mb"`, memory)
		}
		if entry.Container != nil && entry.Container.Memory != "" {
			limits.MemoryBytes = 0 // a task's own container.memory overrides a default, which keeps its other limits
			if !v.taskNode.IsInherited("limits") || v.taskNode.IsInherited("container") {
				v.failConflict("limits.memory", "container.memory", "cannot be combined with container.memory; remove one of the two")
			}
		}
	}
	if processes := entry.Limits.Processes; processes != nil {
		if limits.Processes = *processes; limits.Processes < 1 || limits.Processes > maxProcessLimit {
			v.fail("limits.processes", "is %d, but must be from 1 to %d", limits.Processes, maxProcessLimit)
		}
	}
	return limits
}
