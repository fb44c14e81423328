package boss

import (
	"bufio"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"workaholic/internal/config"
	"workaholic/internal/ipc"
	"workaholic/internal/osutil"
)

// statusLineBufferSize is bufio's minimum. Each child has such a buffer, and the line is usually one word.
const statusLineBufferSize = 16

// roleProcess is a child that runs this same binary: a worker or the front.
type roleProcess struct {
	*childProcess
	control    *ipc.Sender   // writes to its stdin
	statusLine chan string   // delivers the first line of its stdout, if any, and is then closed
	logDrained chan struct{} // closed when all of its stderr is in the log
}

// startRole starts this binary with args and env, and sends it c. Its stderr goes to the log named
// logName. extraFiles become its descriptors from 3 upward. b.mu must be held.
func (b *boss) startRole(logName string, c *config.Config, args, env []string, extraFiles ...*os.File) (*roleProcess, error) {
	parentEnds, childEnds, err := createStdioPipes()
	if err != nil {
		return nil, err
	}
	defer closeFiles(childEnds)
	child, err := b.processes.startChild(osutil.GetExecutablePath(), append([]string{"workaholic"}, args...), &os.ProcAttr{
		Env:   env,
		Files: slices.Concat(childEnds, extraFiles),
		Sys:   &syscall.SysProcAttr{Setpgid: !b.config.Boss.SingleProcessGroup},
	})
	if err != nil {
		closeFiles(parentEnds)
		return nil, err
	}

	process := &roleProcess{
		childProcess: child,
		control:      ipc.NewSender(parentEnds[syscall.Stdin]),
		statusLine:   make(chan string, 1),
		logDrained:   make(chan struct{}),
	}
	process.control.Send(ipc.ControlMessage{Config: c, Front: b.options.Front})
	go process.readStatusLine(parentEnds[syscall.Stdout])
	go func() {
		b.logs.relayChildLog(parentEnds[syscall.Stderr], logName)
		close(process.logDrained)
	}()
	return process, nil
}

func (p *roleProcess) readStatusLine(stdout io.ReadCloser) {
	line, _ := bufio.NewReaderSize(stdout, statusLineBufferSize).ReadString('\n')
	if line != "" {
		p.statusLine <- strings.TrimSpace(line)
	}
	close(p.statusLine)
	_ = stdout.Close()
}

// createStdioPipes creates the pipes of a child's stdin, stdout and stderr. Both results are indexed by descriptor.
func createStdioPipes() (parentEnds, childEnds []*os.File, err error) {
	for _, fd := range []int{syscall.Stdin, syscall.Stdout, syscall.Stderr} {
		reader, writer, err := os.Pipe()
		if err != nil {
			closeFiles(parentEnds)
			closeFiles(childEnds)
			return nil, nil, err
		}
		if fd == syscall.Stdin {
			parentEnds = append(parentEnds, writer)
			childEnds = append(childEnds, reader)
		} else {
			parentEnds = append(parentEnds, reader)
			childEnds = append(childEnds, writer)
		}
	}
	return parentEnds, childEnds, nil
}

// buildChildEnvironment returns the environment without the WORKAHOLIC_ variables and those in
// omittedNames. They may contain secrets, which a job could read from a child of the boss.
func buildChildEnvironment(omittedNames ...string) []string {
	env := osutil.OmitVariables(os.Environ(), omittedNames)
	return slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "WORKAHOLIC_") })
}

func closeFiles(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
