package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"workaholic/front"
	"workaholic/internal/config"
	"workaholic/internal/instance"
	"workaholic/internal/ipc"
	"workaholic/internal/logging"
	"workaholic/internal/osutil"
)

// RunFront runs a standalone front until it receives a stop signal or ctx is done.
// SIGHUP reloads the config that configOptions selects.
func RunFront(ctx context.Context, configOptions config.Options, version string) error {
	osutil.DisableDumping()
	ctx, stop := signal.NotifyContext(ctx,
		syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT, instance.SignalStopGraceful, instance.SignalStopImmediate)
	defer stop()
	reloadSignals := make(chan os.Signal, 1)
	signal.Notify(reloadSignals, syscall.SIGHUP)

	cfg, err := config.Load(configOptions)
	if err != nil {
		return err
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed stdout must not terminate the process
	logWriter := logging.NewAsyncWriter(os.Stdout, 0)
	defer logging.FlushBeforeExit(logWriter)
	logging.Setup(logWriter, cfg.Log)
	if err := resolvePrivateRedis(cfg, instance.RoleFront); err != nil {
		return err
	}
	stores, err := openVerifiedStores(ctx, cfg, instance.RoleFront)
	if err != nil {
		return err
	}

	// Registration is optional, so that a front can run with a read-only state_dir.
	// Without it, the health and reload commands do not find this process.
	writeReloadResult := func(error) {}
	if self, err := instance.Register(cfg, instance.RoleFront, instance.RoleFront); err == nil {
		defer self.Unregister()
		writeReloadResult = self.WriteReloadResult
	}

	reloads := make(chan *config.Config)
	go func() {
		for range reloadSignals {
			reloaded, err := config.Load(configOptions)
			if err != nil {
				slog.Error("cannot reload the config; keeping the current one", "error", err)
				writeReloadResult(err)
				continue
			}
			reloads <- reloaded
		}
	}()
	return front.Run(ctx, front.Options{
		Config:   cfg,
		Queue:    stores.queue,
		History:  stores.history,
		Version:  version,
		Reloads:  reloads,
		Reloaded: writeReloadResult,
	})
}

// RunSupervisedFront runs the front of `up` until its boss closes the control pipe or exits.
func RunSupervisedFront(ctx context.Context, version string) error {
	initialMessage, messages := initChildProcess()
	cfg := initialMessage.Config
	if cfg == nil {
		return ErrChildStartup
	}
	logWriter := logging.NewAsyncWriter(os.Stderr, 0)
	defer logging.FlushBeforeExit(logWriter)
	logging.Setup(logWriter, cfg.Log, "role", instance.RoleFront)

	ctx, stop := context.WithCancel(ctx)
	reloads := make(chan *config.Config)
	go func() {
		defer stop()
		for message := range messages {
			if message.Config != nil {
				reloads <- message.Config
			}
		}
	}()

	stores, err := openStores(cfg, "")
	if err != nil {
		return reportStartupError(err)
	}
	isListening := false
	err = front.Run(ctx, front.Options{
		Config:     cfg,
		Queue:      stores.queue,
		History:    stores.history,
		Version:    version,
		Supervised: true,
		Reloads:    reloads,
		Listening: func() {
			isListening = true
			fmt.Println(ipc.ReadyLine)
		},
	})
	if err != nil && !isListening {
		return reportStartupError(err)
	}
	return err
}

// reportStartupError writes err to stdout, where the boss reads it, and returns ErrChildStartup.
func reportStartupError(err error) error {
	fmt.Println(err)
	return ErrChildStartup
}
