package instance

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

const (
	reloadTimeout      = 15 * time.Second
	reloadPollInterval = 10 * time.Millisecond
)

// Signal sends signal to the instance's process. It is no error if the process has already exited.
func (i *Instance) Signal(signal syscall.Signal) error {
	if err := syscall.Kill(i.PID, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("cannot signal pid %d: %w; run this as its user", i.PID, err)
	}
	return nil
}

// Reload sends SIGHUP to the instance, and returns the result that it passes to WriteReloadResult.
func (i *Instance) Reload() error {
	_ = os.Remove(i.getReloadResultPath())
	if err := i.Signal(syscall.SIGHUP); err != nil {
		return err
	}
	deadline := time.Now().Add(reloadTimeout)
	for i.IsAlive() && time.Now().Before(deadline) {
		content, _ := os.ReadFile(i.getReloadResultPath())
		message, complete := strings.CutSuffix(string(content), "\n")
		if complete {
			if message == "" {
				return nil
			}
			return errors.New(message)
		}
		time.Sleep(reloadPollInterval)
	}
	return errors.New("it did not respond; see its log")
}

// WriteReloadResult publishes the result of a reload for Reload. Only the reloaded process can
// validate its config, since its flags and environment variables are part of it.
func (i *Instance) WriteReloadResult(reloadErr error) {
	content := "\n"
	if reloadErr != nil {
		content = reloadErr.Error() + "\n"
	}
	_ = os.WriteFile(i.getReloadResultPath(), []byte(content), 0o600)
}

// getReloadResultPath returns the path of the file that holds the error message of the last
// reload, empty after a success. A trailing newline marks the content as complete.
func (i *Instance) getReloadResultPath() string { return i.path + ".reload" }
