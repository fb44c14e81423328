package boss

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"workaholic/internal/config"
	"workaholic/internal/instance"
	"workaholic/internal/logging"
)

const replacePollInterval = 50 * time.Millisecond

// acquirePIDFile locks the boss's pid file and writes the PID to it. It also returns the base name
// of the boss's files under state_dir. With options.Force, it replaces the process that holds the lock.
func acquirePIDFile(options Options) (pidFile *instance.PIDFile, baseName string, err error) {
	workerNumber := 1
	announcedPID := 0
	for {
		baseName = formatBaseName(options, workerNumber)
		if options.PIDFile != "" {
			pidFile, err = instance.LockPIDFile(options.PIDFile)
		} else {
			pidFile, err = lockDefaultPIDFile(options, baseName)
		}
		if err == nil {
			return pidFile, baseName, pidFile.WritePID(os.Getpid())
		}

		lockedErr, isLocked := errors.AsType[*instance.LockedError](err)
		switch {
		case isLocked && options.Force:
			if lockedErr.PID > 0 && lockedErr.PID != announcedPID {
				announcedPID = lockedErr.PID
				logging.WriteWithTimeout(func() {
					fmt.Fprintf(os.Stderr, "Replacing pid %d, which first finishes its jobs as boss.on_term specifies.\n", lockedErr.PID)
				})
			}
			// The signal is repeated, since a process that is still starting does not handle it yet.
			if err := sendReplaceSignal(lockedErr.PID); err != nil {
				return nil, "", err
			}
			time.Sleep(replacePollInterval)
		case isLocked && options.Role == instance.RoleWorker && options.PIDFile == "":
			workerNumber++ // any number of `workaholic worker` processes may run
		default:
			return nil, "", err
		}
	}
}

// sendReplaceSignal does nothing if pid is 0, as it is before the owner of a pid file has written it.
func sendReplaceSignal(pid int) error {
	if pid <= 0 {
		return nil
	}
	if err := syscall.Kill(pid, instance.SignalReplace); errors.Is(err, syscall.EPERM) {
		return fmt.Errorf("cannot replace pid %d, which is another user's", pid)
	}
	return nil
}

func formatPIDFilePath(c *config.Config, baseName string) string {
	return filepath.Join(c.StateDir, baseName+formatEnvironmentSuffix(c)+".pid")
}

func formatBaseName(options Options, workerNumber int) string {
	switch {
	case options.Role == instance.RoleWorker:
		return fmt.Sprintf("%s.%d", options.Role, workerNumber)
	case options.Pool != "":
		return options.Role + "." + options.Pool
	default:
		return options.Role
	}
}

// formatEnvironmentSuffix returns the file name suffix that separates the environments in one state_dir.
func formatEnvironmentSuffix(c *config.Config) string {
	if c.Environment == config.DefaultEnvironment {
		return ""
	}
	return "." + c.Environment
}
