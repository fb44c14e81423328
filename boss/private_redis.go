package boss

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"workaholic/internal/config"
	"workaholic/internal/diskspace"
	"workaholic/internal/instance"
	"workaholic/internal/osutil"
	"workaholic/internal/retry"
)

const (
	redisDirectory  = "redis" // under state_dir
	redisSocketName = "redis.sock"

	adoptedRedisPollInterval = 250 * time.Millisecond

	redisStopPollInterval = 10 * time.Millisecond
	redisStopMaxPolls     = int(time.Minute / redisStopPollInterval)
	redisPollsPerSignal   = int(time.Second / redisStopPollInterval)
)

// UsePrivateRedis points c, which names no Redis server, at the private one.
func UsePrivateRedis(c *config.Config) {
	c.Redis.Socket = filepath.Join(c.StateDir, redisDirectory, redisSocketName)
	c.Redis.Username = ""
	c.Redis.Password = ""
}

// IsPrivateRedisRunning reports whether an `up` runs the private Redis, or is about to restart it.
func IsPrivateRedisRunning(c *config.Config) bool {
	return slices.ContainsFunc(instance.List(c), func(other *instance.Instance) bool {
		return other.Role == instance.RoleUp && other.IsAlive()
	})
}

// FindRedisServer returns the path of the executable for the private Redis.
func FindRedisServer() (string, error) {
	for _, name := range []string{"redis-server", "valkey-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("cannot find redis-server or valkey-server on PATH; install one (apt install redis-server), or set redis.host to use another Redis")
}

// privateRedis keeps one Redis server running on the data directory. The server is either a child
// of this boss, or adopted from another `up`.
type privateRedis struct {
	config     *config.Config
	executable string
	logPath    string
	processes  *processTable

	getSettings func() config.Redis // as of the last reload
	onAdopt     func(context.Context)

	// lockPath is a pid file whose lock the server inherits and holds. Two servers on one data
	// directory would lose data.
	lockPath string
}

// startPrivateRedis supervises the private Redis until stop is called.
// It calls onFailure whenever the server cannot start or exits unexpectedly.
func (b *boss) startPrivateRedis(logDir string, onFailure func(error)) (stop func(), err error) {
	executable, err := FindRedisServer()
	if err != nil {
		return nil, err
	}
	r := &privateRedis{
		config:      b.options.Config,
		executable:  executable,
		logPath:     filepath.Join(logDir, "redis.log"),
		processes:   b.processes,
		getSettings: b.getRedisSettings,
		onAdopt:     func(ctx context.Context) { _ = b.applyMaxMemory(ctx, 0) }, // it logs its error
		lockPath:    filepath.Join(b.options.Config.StateDir, redisDirectory, "lock"),
	}
	return startService(func(ctx context.Context) {
		defer startService(b.maintainReserveFile)()
		r.supervise(ctx, onFailure)
	}), nil
}

// supervise restarts the server until ctx is done. It then stops the server, unless another `up` uses it.
func (r *privateRedis) supervise(ctx context.Context, onFailure func(error)) {
	usageLock := r.acquireUsageLock()
	defer r.stopServerIfUnused(usageLock)
	var backoff retry.Backoff
	for ctx.Err() == nil {
		backoff.RecordStart()
		if err := r.runServer(ctx); err != nil {
			diskErr := diskspace.Measure(r.config.Redis).CheckFull()
			err = errors.Join(diskErr, err)
			slog.Error("restarting the private Redis", "error", err)
			onFailure(err)
			retry.Sleep(ctx, backoff.RecordExit(diskErr != nil))
		}
		r.waitForDiskSpace(ctx)
	}
}

// runServer starts or adopts a server, and waits until it exits or ctx is done.
// It returns an error if its own server cannot start or exits.
func (r *privateRedis) runServer(ctx context.Context) error {
	server, err := r.startServer()
	if lockedErr, isLocked := errors.AsType[*instance.LockedError](err); isLocked {
		slog.Info("adopted the private Redis", "pid", lockedErr.PID)
		go r.onAdopt(ctx)
		for ctx.Err() == nil && osutil.IsLocked(lockedErr.Path) {
			retry.Sleep(ctx, adoptedRedisPollInterval)
		}
		return nil
	}
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-server.exited:
		return fmt.Errorf("the private Redis died (%s); the last line of %s is: %s", server.describeExit(), r.logPath, r.describeLastLogLine())
	}
}

// startServer returns an *instance.LockedError if a server already runs on the data directory.
func (r *privateRedis) startServer() (*childProcess, error) {
	dir, err := instance.CreateStateDir(r.config, redisDirectory)
	if err != nil {
		return nil, err
	}
	lockFile, err := instance.LockPIDFile(r.lockPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = lockFile.Close() }()
	removeIncompleteRewrites(dir)
	if err := prepareRedisData(dir); err != nil {
		return nil, err
	}
	logFile, err := openLogFile(r.logPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = logFile.Close() }()

	maxMemory := getMaxMemory(r.getSettings())
	argv := []string{
		r.executable,
		"--port", "0",
		"--unixsocket", redisSocketName, // relative, since an absolute path may exceed the limit for sockets
		"--unixsocketperm", "700",
		"--loglevel", "warning",
		"--save", "",
		"--appendonly", "yes",
		"--appendfsync", "always",
		"--maxmemory", strconv.FormatInt(maxMemory, 10),
		"--maxmemory-policy", "noeviction",
	}
	server, err := r.processes.startChild(r.executable, argv, &os.ProcAttr{
		Dir:   dir,
		Env:   []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")},
		Files: []*os.File{logFile, logFile, logFile, lockFile.File},
		Sys:   &syscall.SysProcAttr{Setsid: true}, // so that Ctrl-C does not reach it
	})
	if err != nil {
		return nil, fmt.Errorf("cannot start the private Redis: %w", err)
	}
	if err := lockFile.WritePID(server.pid); err != nil {
		r.processes.killChild(server) // without its PID in the file, no boss could stop it
		<-server.exited
		return nil, err
	}
	return server, nil
}

// acquireUsageLock takes the shared lock on the data directory that the `up` of each environment
// holds. It ignores errors, since startServer reports an inaccessible directory.
func (r *privateRedis) acquireUsageLock() *os.File {
	dir, _ := instance.CreateStateDir(r.config, redisDirectory)
	usageLock, _ := os.Open(dir)
	_ = syscall.Flock(int(usageLock.Fd()), syscall.LOCK_SH)
	return usageLock
}

// stopServerIfUnused releases usageLock. If no other `up` holds it, it stops the server and waits for its exit.
func (r *privateRedis) stopServerIfUnused(usageLock *os.File) {
	defer func() { _ = usageLock.Close() }()
	// Unlock first, so that one of two bosses that stop concurrently gets the exclusive lock.
	_ = syscall.Flock(int(usageLock.Fd()), syscall.LOCK_UN)
	err := syscall.Flock(int(usageLock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return
	}
	for pollCount := range redisStopMaxPolls {
		if !osutil.IsLocked(r.lockPath) {
			return
		}
		if pid := instance.ReadPID(r.lockPath); pid > 0 && pollCount%redisPollsPerSignal == 0 {
			_ = syscall.Kill(pid, syscall.SIGTERM)
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
		time.Sleep(redisStopPollInterval)
	}
}

func readLastLine(path string) []byte {
	content, _ := os.ReadFile(path)
	content = bytes.TrimSpace(content)
	return content[bytes.LastIndexByte(content, '\n')+1:]
}
