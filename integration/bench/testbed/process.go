package testbed

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// stopTimeout is the time between SIGTERM and SIGKILL.
	stopTimeout = 10 * time.Second
	// logTailBytes is how much of its log is reported when a process exits unexpectedly.
	logTailBytes = 2000
)

// process is a child process that is expected to run until stop is called.
type process struct {
	*os.Process
	exited   chan struct{}
	stopping atomic.Bool
}

// startProcess starts command with its output in the file name.log, after applying options to it.
// If the process exits before it is stopped, the trial fails with the tail of that log.
func (tb *Testbed) startProcess(name string, command []string, options ...func(*exec.Cmd)) (*process, error) {
	logFile, err := os.Create(tb.Path(name + ".log"))
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout = logFile
	cmd.Stderr = logFile
	// A variable of the caller's shell must not override the defaults, or select a real Redis.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "WORKAHOLIC_") })
	cmd.Env = append(cmd.Env, tb.Env...)
	for _, option := range options {
		option(cmd)
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", name, err)
	}
	p := &process{Process: cmd.Process, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait()
		if p.stopping.Load() {
			return
		}
		log, _ := os.ReadFile(logFile.Name())
		logTail := log[max(0, len(log)-logTailBytes):]
		tb.cancel(fmt.Errorf("%s exited unexpectedly (%s):\n%s", name, cmd.ProcessState, logTail))
	}()
	return p, nil
}

func (tb *Testbed) waitForListener(name, network, address string) error {
	return tb.WaitUntil(name+" to listen", DefaultPollInterval, func() (bool, error) {
		conn, err := net.Dial(network, address)
		if err == nil {
			err = conn.Close()
		}
		return err == nil, nil
	})
}

// stop terminates the process, and waits for it to exit.
func (p *process) stop() {
	p.stopping.Store(true)
	_ = p.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.Kill()
		<-p.exited
	}
}
