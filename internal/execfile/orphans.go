package execfile

import (
	"cmp"
	"os"
	"slices"
	"syscall"

	"workaholic/internal/osutil"
)

// Usually a Runner has one Process, and every child belongs to its tree. With resident programs it
// has several. An orphan is then attributed by its process group, otherwise by Command.Marker, and
// otherwise to the Process that was active when the orphan appeared.

func (r *Runner) hasMultipleTrees() bool { return len(r.processes) > 1 }

// findOwner returns the Process whose tree contains the child pid, or nil if nothing identifies it.
func (r *Runner) findOwner(pid int) *Process {
	if owner := cmp.Or(r.processes[pid], r.processes[getProcessGroup(pid)], r.orphanOwners[pid]); owner != nil {
		return owner
	}
	for _, p := range r.processes {
		// The terminating NUL makes the marker match a whole entry.
		if p.command.Marker != "" && osutil.HasMarker(pid, p.command.Marker+"\x00") {
			r.orphanOwners[pid] = p
			return p
		}
	}
	return nil
}

// markActive makes p the active Process. The previously active one adopts the orphans that exist by now.
func (r *Runner) markActive(p *Process) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if previous := r.findActive(); previous != nil && previous != p {
		r.adoptOrphans(previous)
		r.activationCount++
		p.activationNumber = r.activationCount
	}
}

// findActive returns the Process that was most recently started or given input, or nil.
func (r *Runner) findActive() (active *Process) {
	for _, candidate := range r.processes {
		if active == nil || candidate.activationNumber > active.activationNumber {
			active = candidate
		}
	}
	return active
}

// adoptOrphans attributes every child without an owner to p. The caller must hold r.mutex.
func (r *Runner) adoptOrphans(p *Process) {
	for _, pid := range osutil.ListChildren(os.Getpid()) {
		if r.findOwner(pid) == nil {
			r.orphanOwners[pid] = p
		}
	}
}

// listRoots returns the children of the current process that belong to the tree of p, or to no tree.
func (r *Runner) listRoots(p *Process) []int {
	children := osutil.ListChildren(os.Getpid())
	if !r.hasMultipleTrees() {
		return children
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.DeleteFunc(children, func(pid int) bool {
		owner := r.findOwner(pid)
		return owner != nil && owner != p
	})
}

func getProcessGroup(pid int) int {
	processGroup, _ := syscall.Getpgid(pid)
	return processGroup
}
