package execfile

import (
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// maxDrainReads bounds Drain, since a process that is still running may never stop writing.
const maxDrainReads = 32

// Stream identifies an output stream of a process.
type Stream int

// The output streams.
const (
	Stdout Stream = stdoutIndex
	Stderr Stream = stderrIndex
)

// String returns "stdout" or "stderr".
func (s Stream) String() string {
	if s == Stdout {
		return "stdout"
	}
	return "stderr"
}

// OutputFunc receives a process's output. data is valid only during the call.
type OutputFunc func(stream Stream, data []byte)

// transferIO waits up to timeout for a descriptor to become ready, and then reads or writes each
// ready pipe once. It reports whether more output may be pending.
func (p *Process) transferIO(timeout time.Duration) (mayHaveOutput bool) {
	var pollFDs [fdCount]unix.PollFd
	for index, fd := range p.fds {
		pollFDs[index] = unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}
	}
	pollFDs[stdinIndex].Events = unix.POLLOUT
	if len(p.pendingInput) == 0 {
		pollFDs[stdinIndex].Fd = closedFD // poll ignores a negative descriptor
	}
	timeoutMillis := (timeout + time.Millisecond - 1).Milliseconds() // rounded up
	if _, err := unix.Poll(pollFDs[:], int(timeoutMillis)); err != nil {
		return errors.Is(err, syscall.EINTR)
	}
	p.isPIDFDReadable = pollFDs[pidFDIndex].Revents != 0

	buffer := p.runner.readBuffer
	for _, stream := range [...]Stream{Stdout, Stderr} {
		if pollFDs[stream].Revents != 0 {
			n, err := syscall.Read(p.fds[stream], buffer)
			if n == 0 && err == nil {
				p.closeFD(int(stream))
				continue
			}
			p.onOutput(stream, buffer[:max(n, 0)])
			mayHaveOutput = true
		}
	}
	if pollFDs[stdinIndex].Revents != 0 {
		p.writePendingInput()
	}
	return mayHaveOutput
}

// PollOutput is Poll without reaping, and so with one system call less. It is for a process that is
// expected to write and keep running; a caller that must wait longer continues with Poll.
func (p *Process) PollOutput(timeout time.Duration) {
	if !p.MayHaveExited() {
		p.transferIO(timeout)
	}
}

// MayHaveExited is false if the main process was running when its pipes were last polled. It makes no system call.
func (p *Process) MayHaveExited() bool {
	return p.fds[pidFDIndex] == closedFD || p.isPIDFDReadable || p.LimitError() != ""
}

// Drain reads the output that is buffered in the pipes, without blocking.
func (p *Process) Drain() {
	for range maxDrainReads {
		mayHaveOutput := p.transferIO(0)
		if !mayHaveOutput {
			return
		}
	}
}

// WriteInput writes input to the stdin of an Interactive process, without blocking.
// Poll writes the part that does not fit in the pipe.
func (p *Process) WriteInput(input []byte) {
	if len(p.pendingInput) > 0 {
		input = append(p.pendingInput, input...)
	}
	p.runner.markActive(p)
	p.pendingInput = input
	p.writePendingInput()
}

// HasPendingInput reports whether a part of the input has not been written to the pipe yet.
func (p *Process) HasPendingInput() bool { return len(p.pendingInput) > 0 }

func (p *Process) writePendingInput() {
	n, _ := syscall.Write(p.fds[stdinIndex], p.pendingInput)
	p.pendingInput = p.pendingInput[max(n, 0):]
	if len(p.pendingInput) == 0 && !p.command.Interactive {
		p.CloseInput()
	}
}

// CloseInput closes the process's stdin.
func (p *Process) CloseInput() { p.closeFD(stdinIndex) }
