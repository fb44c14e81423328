package boss

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"

	"workaholic/internal/instance"
	"workaholic/internal/osutil"
)

// lockDefaultPIDFile locks the pid file of baseName under state_dir. It also returns an
// *instance.LockedError if a boss with another pid file runs one of the pools of options.
func lockDefaultPIDFile(options Options, baseName string) (*instance.PIDFile, error) {
	// The lock on state_dir makes the check and the acquisition atomic among bosses that start concurrently.
	stateDir, err := os.Open(options.Config.StateDir)
	if err != nil {
		return nil, fmt.Errorf("cannot open state_dir: %w", err)
	}
	defer func() { _ = stateDir.Close() }()
	_ = syscall.Flock(int(stateDir.Fd()), syscall.LOCK_EX) // NFS cannot lock a directory; the check still applies

	for _, pool := range listOverlappingPools(options) {
		other := Options{Role: instance.RoleBoss, Pool: pool}
		path := formatPIDFilePath(options.Config, formatBaseName(other, 0))
		if pid := instance.ReadPID(path); osutil.IsLocked(path) && !isInOtherEnvironment(options, pid) {
			return nil, &instance.LockedError{Path: path, PID: pid}
		}
	}
	return instance.LockPIDFile(formatPIDFilePath(options.Config, baseName))
}

// listOverlappingPools returns the other values of Options.Pool with which a boss runs a pool of options.
func listOverlappingPools(options Options) []string {
	switch {
	case options.Role != instance.RoleBoss:
		return nil
	case options.Pool != "":
		return []string{""}
	default:
		return slices.Sorted(maps.Keys(options.Config.Pools))
	}
}

// isInOtherEnvironment reports whether pid is registered in another environment than that of options.
// The file name does not determine that: NAME in boss.NAME.pid is a pool or an environment.
func isInOtherEnvironment(options Options, pid int) bool {
	return slices.ContainsFunc(instance.List(options.Config), func(other *instance.Instance) bool {
		return other.PID == pid && other.Environment != options.Config.Environment && other.IsAlive()
	})
}
