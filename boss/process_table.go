package boss

import (
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"workaholic/internal/osutil"
)

const (
	killTimeout      = 10 * time.Second
	killPollInterval = 2 * time.Millisecond
)

// processTable starts and reaps all children of the boss. It also reaps the orphans that the boss
// adopts as a subreaper or as PID 1.
type processTable struct {
	mu       sync.Mutex
	children map[int]*childProcess // not yet reaped, by PID
}

// childProcess is a process in a processTable.
type childProcess struct {
	pid        int
	exited     chan struct{}      // closed when the process is reaped
	exitStatus syscall.WaitStatus // valid once exited is closed
}

// newProcessTable makes the current process a subreaper, and reaps its children from then on.
func newProcessTable() *processTable {
	t := &processTable{children: map[int]*childProcess{}}
	// A wrapper script may have started children before it exec'd the boss. They are not orphans of a job.
	for _, pid := range osutil.ListChildren(os.Getpid()) {
		t.addChild(pid)
	}
	osutil.SetSubreaper()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGCHLD)
	go func() {
		for {
			t.reapChildren()
			<-signals
		}
	}()
	return t
}

// addChild requires t.mu once the reaping goroutine runs.
func (t *processTable) addChild(pid int) *childProcess {
	child := &childProcess{pid: pid, exited: make(chan struct{})}
	t.children[pid] = child
	return child
}

func (t *processTable) reapChildren() {
	t.mu.Lock()
	defer t.mu.Unlock()
	osutil.ReapChildren(func(exit osutil.ExitInfo) {
		if child := t.children[exit.PID]; child != nil {
			delete(t.children, exit.PID)
			child.exitStatus = exit.Status
			close(child.exited)
		}
	})
}

// startChild holds t.mu while it starts the process, so that the process cannot be reaped before it is in the table.
func (t *processTable) startChild(path string, argv []string, attributes *os.ProcAttr) (*childProcess, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	process, err := os.StartProcess(path, argv, attributes)
	if err != nil {
		return nil, err
	}
	child := t.addChild(process.Pid)
	_ = process.Release()
	return child, nil
}

// killChild sends SIGKILL to child, unless it has been reaped and its PID may have been reused.
func (t *processTable) killChild(child *childProcess) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.children[child.pid] == child {
		_ = syscall.Kill(child.pid, syscall.SIGKILL)
	}
}

// listOrphans returns the children that are not in the table, which dead workers have left.
func (t *processTable) listOrphans() []int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(osutil.ListChildren(os.Getpid()), func(pid int) bool { return t.children[pid] != nil })
}

// killOrphans kills the process trees that listOrphans returns. It repeats until there are none,
// since a process may fork before the signal arrives.
func killOrphans(listOrphans func() []int) {
	deadline := time.Now().Add(killTimeout)
	for {
		pids := listOrphans()
		if len(pids) == 0 {
			return
		}
		if time.Now().After(deadline) {
			slog.Error("cannot kill the orphans of a dead worker; kill these processes manually", "pids", pids)
			return
		}
		osutil.KillTrees(pids)
		time.Sleep(killPollInterval)
	}
}

// describeExit returns the exit code or the fatal signal as text. c.exited must be closed.
func (c *childProcess) describeExit() string {
	if c.exitStatus.Signaled() {
		return "killed by " + unix.SignalName(c.exitStatus.Signal())
	}
	return "exit code " + strconv.Itoa(c.exitStatus.ExitStatus())
}
