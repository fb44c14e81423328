// Package front is the HTTP role. It runs the server, and routes requests to the handlers in its
// internal packages, which translate them to calls of the queue.
package front

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"workaholic/internal/config"
	"workaholic/internal/history"
	"workaholic/internal/maintenance"
	"workaholic/internal/osutil"
	"workaholic/internal/queue"
)

// shutdownTimeout limits the wait for requests in progress. The process's exit closes slower connections.
const shutdownTimeout = 1500 * time.Millisecond

// Options configures Run.
type Options struct {
	Config  *config.Config
	Queue   *queue.Queue
	History *history.Store // nil if history is not configured
	Version string

	// Supervised is set under `up`, where the boss publishes the worklist and runs maintenance.
	Supervised bool
	// Reloads delivers new configurations. The front applies their access rules and certificate.
	Reloads <-chan *config.Config
	// Reloaded, if set, is called after each reload, with an error for what could not be applied.
	Reloaded func(error)
	// Listening, if set, is called once the port is bound.
	Listening func()
}

// Run serves HTTP until ctx is done. Requests that are then waiting for a ticket get its current record.
func Run(ctx context.Context, options Options) error {
	publisher, err := newWorklistPublisher(options)
	if err != nil {
		return err
	}
	listener, err := listenTCP(ctx, options)
	if err != nil {
		return err
	}
	defer listener.Close()
	if publisher != nil {
		defer publisher.Unpublish(ctx, options.Queue)
	}
	if !options.Supervised { // a front does not wait for maintenance.Run
		defer maintenance.UnregisterRole(ctx, options.Queue.GetBlobVerifier())
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go osutil.ReleaseMemoryWhenIdle(ctx)
	s, err := newServer(ctx, options, listener.Addr().String())
	if err != nil {
		return err
	}
	if options.Supervised || publisher != nil {
		s.health.worklistSource = maintenance.GetSourceName(options.Config.Worklist)
	}
	app := s.newApp()
	defer func() {
		cancel() // first, so that waiting requests complete
		_ = app.ShutdownWithTimeout(shutdownTimeout)
	}()
	slog.Info("listening", "address", listener.Addr().String())
	if options.Listening != nil {
		options.Listening()
	}

	fatalErrors := make(chan error, 2) // one for each goroutine below
	go func() {
		err := app.Listener(s.certificates.wrapListener(listener))
		fatalErrors <- fmt.Errorf("cannot serve HTTP: %w", err)
	}()
	go func() {
		err := s.startServices(ctx, options, publisher)
		if err != nil && ctx.Err() == nil {
			fatalErrors <- err
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-fatalErrors:
			return err
		case newConfig := <-options.Reloads:
			err := s.reloadSettings(newConfig.Front)
			if options.Reloaded != nil {
				options.Reloaded(err)
			}
		}
	}
}

// newWorklistPublisher returns nil if the front has no worklist of its own to publish.
func newWorklistPublisher(options Options) (*maintenance.Publisher, error) {
	if options.Supervised {
		return nil, nil
	}
	if _, err := os.Stat(options.Config.Worklist); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return maintenance.NewPublisher(options.Config.Worklist, options.Config.HasBlobStore())
}

// startServices waits until Redis is verified, starts the background services that no boss runs
// for this front, and then lets requests through. publisher may be nil.
func (s *server) startServices(ctx context.Context, options Options, publisher *maintenance.Publisher) error {
	if err := options.Queue.WaitForServer(ctx); err != nil {
		return err
	}
	if !options.Supervised {
		go maintenance.Run(ctx, options.Queue, options.History)
	}
	if publisher != nil {
		_ = publisher.Publish(ctx, options.Queue) // publisher.Run retries, and logs the error
		go publisher.Run(ctx, options.Queue, func() {})
	}
	go s.conductor.PublishPollers(ctx)
	s.health.markStarted()
	return nil
}

// reloadSettings reloads the access rules and the certificate independently, so that a partly
// written certificate does not keep a revoked token valid.
func (s *server) reloadSettings(settings config.Front) error {
	accessErr := s.authorizer.Reload(settings)
	if accessErr != nil {
		slog.Error("cannot reload the credentials; keeping the previous ones", "error", accessErr)
	}
	certificateErr := s.certificates.reload(settings.TLS)
	if certificateErr != nil {
		slog.Error("cannot reload the certificate; keeping the previous TLS settings", "error", certificateErr)
	}
	return errors.Join(accessErr, certificateErr)
}
