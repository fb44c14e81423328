// Package boss supervises pools of worker processes and, under `up`, the front and the private Redis.
package boss

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"workaholic/internal/apierror"
	"workaholic/internal/config"
	"workaholic/internal/instance"
	"workaholic/internal/ipc"
	"workaholic/internal/logging"
	"workaholic/internal/maintenance"
	"workaholic/internal/osutil"
	"workaholic/internal/protocol"
	"workaholic/internal/retry"
)

const (
	// daemonStartTimeout limits a daemon's wait for a shared Redis, since the command that started
	// the daemon blocks until it is ready.
	daemonStartTimeout = 10 * time.Second

	publishRetryDelay = time.Second
)

// Queue is the part of the queue that a boss uses.
type Queue interface {
	maintenance.Registry
	// WaitForServer blocks until the queue responds. It returns an error if the server is unusable.
	WaitForServer(context.Context) error
	// Heartbeat reports the running workers, and returns those that should run.
	Heartbeat(context.Context, protocol.Heartbeat) (protocol.DesiredState, error)
	// Recover requeues the jobs of an owner whose processes have exited.
	Recover(context.Context, protocol.RecoverRequest) error
}

// Options are the parameters of Run.
type Options struct {
	Role           string                         // instance.RoleUp, RoleBoss or RoleWorker
	Pool           string                         // the only pool to run, or "" for all
	Config         *config.Config                 // the config at startup
	LoadConfig     func() (*config.Config, error) // called on SIGHUP
	Queue          Queue
	RunMaintenance func(context.Context) // nil for thin workers, whose front runs the maintenance
	Front          *ipc.FrontEndpoint    // set for thin workers
	PIDFile        string                // overrides the default path under state_dir
	Force          bool                  // replace the process that has locked the pid file
	Daemon         bool
	Stdout, Stderr string // files to redirect the output to, or ""
	OnReady        func() // called once, when the queue has registered the initial workers
}

type boss struct {
	// These fields are constant once Run has initialized them.
	options           Options
	ctx               context.Context // done when the boss is stopping and its last worker has left
	cancel            context.CancelFunc
	host              string
	instance          *instance.Instance
	pidFile           *instance.PIDFile
	logs              *logWriter
	processes         *processTable
	publisher         *maintenance.Publisher
	startWorker       func(p *pool, number int) error // spawnWorker, except in tests
	heartbeatRequests chan struct{}
	workerMonitors    sync.WaitGroup

	// mu guards the remaining fields, and the pools, workers and front that they refer to.
	mu             sync.Mutex
	config         *config.Config // replaced by a reload
	pools          map[string]*pool
	front          *frontProcess
	stopMode       ipc.StopMode
	released       bool // the pid file and the cluster allocation are released for a successor
	resetLimits    bool // the value of ResetLimits in the next heartbeat
	fencingToken   string
	spawnCount     int
	lastSpawnAt    time.Time
	reconcileTimer *time.Timer // fires when a delayed worker start is due
}

func newBoss(options Options, publisher *maintenance.Publisher) *boss {
	b := &boss{
		options:           options,
		publisher:         publisher,
		heartbeatRequests: make(chan struct{}, 1),
		config:            options.Config,
		pools:             map[string]*pool{},
		resetLimits:       true,
	}
	b.host, _ = os.Hostname()
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.startWorker = b.spawnWorker
	b.reconcileTimer = time.AfterFunc(idleReconcileInterval, func() { b.withLock(b.reconcile) })
	return b
}

// Run runs a boss until a signal stops it. It returns an error if the boss cannot start.
func Run(options Options) error {
	publisher, err := maintenance.NewPublisher(options.Config.Worklist, options.Front != nil || options.Config.HasBlobStore())
	if err != nil {
		return err
	}
	logDir, err := instance.CreateStateDir(options.Config, "logs")
	if err != nil {
		return err
	}
	b := newBoss(options, publisher)
	var baseName string
	b.pidFile, baseName, err = acquirePIDFile(options)
	if err != nil {
		return err
	}
	defer b.pidFile.Release()
	signals := subscribeToSignals()
	b.logs, err = openLogs(options, logDir, baseName)
	if err != nil {
		return err
	}
	logging.Setup(b.logs.bossLog, options.Config.Log)
	defer b.logs.flushBeforeExit()
	b.instance, err = instance.Register(options.Config, options.Role, cmp.Or(options.Pool, options.Role))
	if err != nil {
		return err
	}

	b.processes = newProcessTable()
	b.withLock(b.configurePools)
	go osutil.ReleaseMemoryWhenIdle(b.ctx)
	go func() {
		for signal := range signals {
			b.handleSignal(signal)
		}
	}()
	return b.supervise(logDir)
}

// supervise runs the pools. It starts the services that the workers depend on first, and stops them last.
func (b *boss) supervise(logDir string) error {
	startupCtx, abortStartup := context.WithCancelCause(b.ctx)
	defer abortStartup(nil)
	needsRecovery := false
	defer func() {
		b.pidFile.Release() // first, since `stop` returns as soon as the instance is unregistered
		if !needsRecovery {
			b.instance.Unregister()
		}
	}()

	if b.options.Role == instance.RoleUp {
		if b.options.Config.Redis.Private {
			stopRedis, err := b.startPrivateRedis(logDir, abortStartup)
			if err != nil {
				return err
			}
			defer stopRedis()
		}
		startResult := make(chan error, 1)
		stopFront := startService(func(ctx context.Context) { b.superviseFront(ctx, startResult) })
		defer stopFront()
		if err := <-startResult; err != nil {
			return err
		}
	}
	if err := b.waitForQueue(startupCtx); err != nil || b.ctx.Err() != nil {
		return err
	}
	if err := b.publishInitialWorklist(); err != nil {
		return err
	}
	recovered, err := b.runPools()
	needsRecovery = !recovered
	if err != nil {
		return err
	}
	slog.Info("stopped")
	return nil
}

// waitForQueue blocks until the queue responds or ctx is done. A stop by a signal is no error.
func (b *boss) waitForQueue(startupCtx context.Context) error {
	ctx := startupCtx
	// The private Redis has no timeout: it may take long to load its data, but it will respond.
	if b.options.Daemon && b.options.Config.Redis.Socket == "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, daemonStartTimeout)
		defer cancel()
	}
	err := b.options.Queue.WaitForServer(ctx)
	cause := context.Cause(ctx)
	switch {
	case err == nil, b.ctx.Err() != nil:
		return nil
	case errors.Is(cause, context.DeadlineExceeded):
		if b.options.Front == nil && errors.Is(err, apierror.NotReady) { // a storage migration is making progress
			return b.waitForQueue(startupCtx)
		}
		return fmt.Errorf("timed out after %v: %w", daemonStartTimeout, err)
	default:
		return cmp.Or(cause, err)
	}
}

// publishInitialWorklist retries until the worklist is published or the boss has stopped.
// It returns an error only if a front rejects the worklist.
func (b *boss) publishInitialWorklist() error {
	failures := logging.FailureLogger{Operation: "publish the worklist"}
	policy := retry.Policy{Interval: publishRetryDelay, ShouldRetry: func(err error) bool { return !isRejection(err) }}
	err := retry.Do(b.ctx, policy, func() error {
		err := b.publisher.Publish(b.ctx, b.options.Queue)
		if !isRejection(err) {
			failures.Record(err)
		}
		return err
	})
	if isRejection(err) {
		return fmt.Errorf("cannot publish the worklist: %w", err)
	}
	return nil
}

// isRejection reports whether err is a response of a front that a retry would not change.
func isRejection(err error) bool {
	return errors.Is(err, apierror.Forbidden) || errors.Is(err, apierror.BadRequest) || errors.Is(err, apierror.TooLarge)
}

// runPools runs the pools until their workers have left. recovered reports whether the queue has
// confirmed that this boss owns no job; if not, the next boss must recover this instance.
func (b *boss) runPools() (recovered bool, err error) {
	b.recoverCrashedInstances()
	if b.options.RunMaintenance != nil {
		stopMaintenance := startService(b.options.RunMaintenance)
		defer stopMaintenance()
	}
	defer b.publisher.Unpublish(b.ctx, b.options.Queue)
	go b.publisher.Run(b.ctx, b.options.Queue, func() { b.withLock(b.configurePools) })
	err = b.runHeartbeatLoop(func() {
		slog.Info("ready", "role", b.options.Role, "pid", os.Getpid(), "tasks", len(b.publisher.List().Tasks))
		b.options.OnReady()
	})
	b.workerMonitors.Wait()
	recovered = b.recoverOwner(protocol.RecoverRequest{OwnerID: b.instance.ID, StartedToken: protocol.AnyRun})
	return recovered, err
}

func (b *boss) withLock(fn func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	fn()
}

// startService runs service in a goroutine. stop cancels its context and waits for it to return.
func startService(service func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { service(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
