package container

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"workaholic/internal/execfile"
	"workaholic/internal/osutil"
	"workaholic/internal/worklist"
)

// InitCommand is the hidden subcommand that calls RunInit.
const InitCommand = "container-init"

// InitStopSignal makes the init process terminate the job's process tree. The engine's client forwards it.
// After SIGTERM, Docker's client would stop relaying the job's output.
const InitStopSignal = syscall.SIGHUP

const (
	initPollTimeout = 50 * time.Millisecond

	// initExitDelay is how long the init process waits for descendants after their SIGKILL is due.
	// Its exit makes the kernel kill any that it could not signal.
	initExitDelay = time.Second
)

// RunInit runs a job as PID 1 of its container, and reports the result on stderr.
// It returns only after an error.
func RunInit(args []string) error {
	stopSignals := make(chan os.Signal, 1)
	signal.Notify(stopSignals, InitStopSignal, syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT)
	osutil.PreparePeakRSSReset()
	osutil.SetSubreaper() // the engine's configuration may share the host's PID namespace
	if len(args) < 7 {
		return fmt.Errorf("invalid arguments %q: only a worker runs %s", args, InitCommand)
	}
	token := args[0]
	command, limits, err := parseInitArgs(args[1:])
	if err != nil {
		return err
	}
	if err := writeStatus(token, initStatus{}); err != nil {
		return err
	}
	result, exceededLimit := superviseJob(command, limits, stopSignals, func(result execfile.Result) { _ = writeStatus(token, newExitStatus(result)) })
	status := newExitStatus(result)
	status.ExceededLimit = exceededLimit
	if err := writeStatus(token, status); err != nil {
		return err
	}
	discardStdin()
	syscall.Exit(result.ExitCode) // os.Exit sleeps for a second in a build with the race detector
	return nil
}

// discardStdin reads what the job has left unread. An engine that relays the streams
// resets the connection if the container exits before that, which drops pending output.
func discardStdin() {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	select {
	case <-done:
	case <-time.After(initExitDelay):
	}
}

// parseInitArgs returns the job's command and limits. args are those of Init.buildArgv after the token.
func parseInitArgs(args []string) (*execfile.Command, worklist.Limits, error) {
	linger, lingerErr := time.ParseDuration(args[0])
	killGrace, killGraceErr := time.ParseDuration(args[1])
	killSignal, killSignalErr := strconv.Atoi(args[2])
	memoryBytes, memoryErr := strconv.ParseInt(args[3], 10, 64)
	processes, processesErr := strconv.Atoi(args[4])
	limits := worklist.Limits{MemoryBytes: memoryBytes, Processes: processes}
	dir, dirErr := syscall.Getwd()
	return &execfile.Command{
		File:         args[5],
		Args:         args[6:],
		Dir:          dir,
		Env:          os.Environ(),
		InheritStdio: true,
		KillSignal:   syscall.Signal(killSignal),
		KillGrace:    killGrace,
		Linger:       linger,
	}, limits, errors.Join(lingerErr, killGraceErr, killSignalErr, memoryErr, processesErr, dirErr)
}

// superviseJob runs command until its process tree has exited. It calls onLinger if descendants outlive the main process.
// It kills the tree once the job has exceeded one of limits, and then returns the error message as exceededLimit.
func superviseJob(
	command *execfile.Command, limits worklist.Limits, stopSignals <-chan os.Signal, onLinger func(execfile.Result),
) (result execfile.Result, exceededLimit string) {
	membership, _ := os.ReadFile("/proc/self/cgroup")
	monitor, err := newCgroupMonitor(limits, cgroupRoot, string(membership))
	if err != nil {
		return execfile.Result{ExitCode: 1, StartError: err}, ""
	}
	if limits.Processes > 0 {
		reserveThreads()
	}
	process, err := execfile.NewRunner().Start(command, nil)
	if err != nil {
		return execfile.Result{ExitCode: 1, StartError: err}, ""
	}
	var exitedAt time.Time
	for !process.Poll(initPollTimeout) {
		if process.HasExited() && exitedAt.IsZero() {
			exitedAt = time.Now()
			onLinger(process.Result())
		}
		if process.HasExited() && time.Since(exitedAt) > command.Linger+command.KillGrace+initExitDelay {
			break
		}
		if exceededLimit == "" {
			if exceededLimit = monitor.describeExceededLimit(); exceededLimit != "" {
				process.Kill()
			}
		}
		if len(stopSignals) > 0 {
			process.Terminate()
		}
	}
	return process.Result(), cmp.Or(exceededLimit, monitor.describeExceededLimit())
}

func newExitStatus(result execfile.Result) initStatus {
	status := initStatus{HasExited: true, ExitCode: result.ExitCode, Signal: result.Signal, TerminatedChildren: result.TerminatedChildren, MaxRSSBytes: result.MaxRSSBytes}
	if result.StartError != nil {
		status.StartError = result.StartError.Error()
	}
	return status
}
