package daemon

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"workaholic/internal/instance"
	"workaholic/internal/ipc"
	"workaholic/internal/osutil"
)

// DetachedFlag is the hidden flag that StartInBackground adds to the command line of the background process.
const DetachedFlag = "detached"

const (
	// statusPipeDescriptor is the pipe on which the background process writes its startup status:
	// ipc.ReadyLine or an error message. It is the first of exec.Cmd.ExtraFiles.
	statusPipeDescriptor = 3

	// alreadyRunningPrefix marks the status of a process that found another instance running, which is not a failure.
	alreadyRunningPrefix = "running: "
)

// StartInBackground runs the current command line again in a new session, with DetachedFlag,
// and waits until that process is ready or has failed. force is the value of the --force flag.
func StartInBackground(force bool) error {
	executable, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find this program to start it again: %w", err)
	}
	statusReader, statusWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	osutil.SetCloseOnExec()
	command := exec.Command(executable, append(os.Args[1:], "--"+DetachedFlag)...)
	command.ExtraFiles = []*os.File{statusWriter}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return fmt.Errorf("cannot start in the background: %w", err)
	}
	_ = statusWriter.Close()
	if force {
		fmt.Println("Starting; a running instance first finishes its jobs.")
	}
	return waitForStartup(command, statusReader)
}

// waitForStartup reads the startup status of the background process, and prints it or returns it as an error.
func waitForStartup(command *exec.Cmd, statusReader io.Reader) error {
	statusBytes, _ := io.ReadAll(statusReader)
	status := string(statusBytes)
	if status == ipc.ReadyLine {
		fmt.Printf("Started, as pid %d.\n", command.Process.Pid)
		return nil
	}

	_ = command.Wait()
	if message, isAlreadyRunning := strings.CutPrefix(status, alreadyRunningPrefix); isAlreadyRunning {
		fmt.Println("Workaholic is", message)
		return nil
	}
	if status == "" {
		return fmt.Errorf("the background process exited before it was ready (%v); see the logs under state_dir", command.ProcessState)
	}
	return errors.New(status)
}

// RunDetached calls run in the process that StartInBackground started. It reports to the
// parent when run calls onReady, or else the error that run returns.
func RunDetached(run func(onReady func()) error) error {
	syscall.CloseOnExec(statusPipeDescriptor)
	var once sync.Once
	writeStatus := func(status string) {
		once.Do(func() {
			pipe := os.NewFile(statusPipeDescriptor, "status pipe")
			_, _ = pipe.WriteString(status)
			_ = pipe.Close()
		})
	}

	err := run(func() { writeStatus(ipc.ReadyLine) })
	if _, isLocked := errors.AsType[*instance.LockedError](err); isLocked {
		writeStatus(alreadyRunningPrefix + err.Error())
	} else if err != nil {
		writeStatus(err.Error())
	}
	return err
}
