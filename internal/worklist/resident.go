package worklist

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Resident configures a program that stays running between jobs. A limit of 0 means no limit.
type Resident struct {
	MaxJobs     int     `json:"maxJobs"`     // the job count after which the program is restarted
	IdleSeconds float64 `json:"idleSeconds"` // the idle time after which the program is stopped
	Ready       bool    `json:"ready"`       // the program starts with the worker, and reports when it is ready for jobs
}

// RequiresReady reports whether a worker claims the task's jobs only after its program has reported that it is ready.
func (d *Definition) RequiresReady() bool { return d.Resident != nil && d.Resident.Ready }

// IdleTimeout returns IdleSeconds as a duration.
func (r *Resident) IdleTimeout() time.Duration {
	return time.Duration(r.IdleSeconds * float64(time.Second))
}

// parseResident returns nil for a task that starts its program for each job.
func (v *validator) parseResident(entry *taskEntry) *Resident {
	resident := v.decodeResident()
	if resident == nil {
		return nil
	}
	v.validateCount("resident.maxJobs", resident.MaxJobs, math.MaxInt32)
	v.parseDuration("resident.idleSeconds", resident.IdleSeconds, time.Second)
	switch {
	case entry.MessageFile:
		v.failConflict("messageFile", "resident", `cannot work for a resident task; put "message" in the program's reply`)
	case entry.KeepChildren:
		v.failConflict("keepChildren", "resident", "has no effect on a resident task, whose children live as long as its program; remove it")
	case slices.ContainsFunc(entry.Args, func(arg string) bool { return containsPlaceholder(arg, entry.Arguments) }):
		v.failConflict("args", "resident", `cannot contain a placeholder in a resident task; the program reads "argument" from each job's line`)
	}
	return resident
}

// decodeResident decodes the key "resident".
func (v *validator) decodeResident() *Resident {
	return decodeOptionalObject[Resident](v, "resident", `{"maxJobs": 1000}`)
}

// decodeOptionalObject decodes key, which is an object like example, or a boolean. It returns nil if that is false or absent.
func decodeOptionalObject[T any](v *validator, key, example string) *T {
	node := v.taskNode.Lookup(key)
	object := new(T)
	if node.IsObject() {
		err := node.Decode(object)
		v.err = cmp.Or(v.err, err)
		return object
	}
	var isEnabled bool
	if err := node.Decode(&isEnabled); err != nil {
		v.fail(key, "must be true, or an object such as %s", example)
	}
	if !isEnabled {
		return nil
	}
	return object
}
