package execfile

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"

	"workaholic/internal/osutil"
)

const readBufferSize = 64 << 10

// The indexes of a pipe's ends in the result of osutil.CreatePipe.
const (
	readEnd  = 0
	writeEnd = 1
)

// openDevNull returns a descriptor of /dev/null that stays open for the lifetime of the process.
var openDevNull = sync.OnceValues(func() (int, error) {
	return syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
})

// Runner starts process trees, and tracks which child of the current process belongs to which tree.
//
// A Runner reaps every child, so a program may have only one Runner and must start no children
// by other means. A single goroutine must make all calls to the Runner and its Processes.
type Runner struct {
	// mutex guards the two maps and the activation numbers against Process.enforceLimits, which writes only orphanOwners.
	mutex sync.Mutex

	processes       map[int]*Process // started and not yet closed, by the PID of the main process
	orphanOwners    map[int]*Process // by the PID of the orphan
	activationCount int              // how often the active process has changed
	readBuffer      []byte           // shared by all processes
}

// NewRunner returns a Runner without processes.
func NewRunner() *Runner {
	return &Runner{
		processes:    map[int]*Process{},
		orphanOwners: map[int]*Process{},
		readBuffer:   make([]byte, readBufferSize),
	}
}

// Start starts command in a new process group. Process.Poll passes its output to onOutput.
func (r *Runner) Start(command *Command, onOutput OutputFunc) (*Process, error) {
	path, err := command.findExecutable(command.File)
	if err != nil {
		return nil, err
	}
	p := &Process{
		runner:       r,
		command:      command,
		path:         path,
		onOutput:     onOutput,
		pendingInput: command.Stdin,
		rssSampler:   newRSSSampler(),
		fds:          [fdCount]int{closedFD, closedFD, closedFD, closedFD},
	}
	r.markActive(p)
	childFiles, err := p.openPipes()
	if err != nil {
		p.Close()
		return nil, fmt.Errorf("cannot create pipes for %s: %w", path, err)
	}
	if err := r.spawnAndRegister(p, childFiles); err != nil {
		err = command.diagnoseExecError(path, err)
		p.Close()
		return nil, err
	}
	return p, nil
}

// spawnAndRegister starts p and adds it to r atomically, so that no sample takes it for an orphan of another tree.
func (r *Runner) spawnAndRegister(p *Process, childFiles []uintptr) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	hasLimits := p.command.Limits != Limits{}
	if hasLimits {
		runtime.LockOSThread() // startLimitTimer records the thread that forked
		defer runtime.UnlockOSThread()
	}
	if err := p.spawn(childFiles); err != nil {
		return err
	}
	r.processes[p.pid] = p
	if hasLimits {
		p.startLimitTimer()
	}
	return nil
}

// reapChildren reaps every exited child, and reports whether any child remains. The exit of a main
// process is recorded in its Process. The resource usage of any other child is added to caller.
func (r *Runner) reapChildren(caller *Process) (childrenRemain bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return osutil.ReapChildren(func(exit osutil.ExitInfo) {
		delete(r.orphanOwners, exit.PID)
		p := r.processes[exit.PID]
		if p == nil || p.HasExited() {
			caller.addUsage(exit)
			return
		}
		p.exitStatus = &exit.Status
		p.addUsage(exit)
		p.closeFD(pidFDIndex)
		p.closeFD(stdinIndex)
	})
}

// openPipes returns the child's stdin, stdout and stderr. Without input, stdin is /dev/null.
func (p *Process) openPipes() (childFiles []uintptr, err error) {
	if p.command.InheritStdio {
		return []uintptr{uintptr(syscall.Stdin), uintptr(syscall.Stdout), uintptr(syscall.Stderr)}, nil
	}
	devNull, err := openDevNull()
	if err != nil {
		return nil, err
	}
	stdout, err := p.openPipe(stdoutIndex, readEnd, writeEnd)
	if err != nil {
		return nil, err
	}
	stderr, err := p.openPipe(stderrIndex, readEnd, writeEnd)
	if err != nil {
		return nil, err
	}
	stdin := devNull
	if len(p.pendingInput) > 0 || p.command.Interactive {
		stdin, err = p.openPipe(stdinIndex, writeEnd, readEnd)
		if err != nil {
			return nil, err
		}
		if err := syscall.SetNonblock(p.fds[stdinIndex], true); err != nil {
			return nil, err
		}
	}
	return []uintptr{uintptr(stdin), uintptr(stdout), uintptr(stderr)}, nil
}

// openPipe creates a pipe, stores its parentEnd in p.fds[index], and returns its childEnd.
// The child's end stays open in this process too, so that a short job causes one wakeup, by its
// exit, and not another for each end of file.
func (p *Process) openPipe(index, parentEnd, childEnd int) (childFD int, err error) {
	ends, err := osutil.CreatePipe()
	if err != nil {
		return closedFD, err
	}
	p.fds[index] = ends[parentEnd]
	p.childFDs = append(p.childFDs, ends[childEnd])
	if uid := p.command.UID; uid != nil {
		_ = syscall.Fchown(ends[readEnd], int(*uid), -1) // otherwise the job cannot open /dev/stderr
	}
	return ends[childEnd], nil
}

// spawn starts the main process. A script without a #! line runs under /bin/sh.
func (p *Process) spawn(childFiles []uintptr) (err error) {
	c := p.command
	attributes := &syscall.ProcAttr{
		Dir:   c.Dir,
		Env:   c.Env,
		Files: childFiles,
		Sys:   &syscall.SysProcAttr{Setpgid: true, Credential: c.buildCredential()},
	}
	osutil.SetParentDeathSignal(attributes.Sys, &p.fds[pidFDIndex])
	p.pid, err = syscall.ForkExec(p.path, append([]string{c.File}, c.Args...), attributes)
	if errors.Is(err, syscall.ENOEXEC) && !isBinary(readFirstLine(p.path)) && c.validateScript(p.path) == nil {
		p.pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", p.path}, c.Args...), attributes)
	}
	return err
}
