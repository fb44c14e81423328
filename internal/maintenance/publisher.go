package maintenance

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"workaholic/internal/logging"
	"workaholic/internal/protocol"
	"workaholic/internal/worklist"
)

const (
	worklistPollInterval = time.Second

	// refreshInterval is how often an unchanged worklist's registration is refreshed.
	refreshInterval = 5 * time.Second

	// unpublishTimeout bounds the delay that an unreachable registry adds to a shutdown.
	unpublishTimeout = time.Second
)

// Registry stores the task definitions of published worklists.
type Registry interface {
	// Publish stores a registration, or refreshes it if it has no Tasks. It reports whether
	// the registry has the tasks of the registration's source.
	Publish(context.Context, protocol.Registration) (known bool, err error)
}

// GetSourceName returns the name under which this host's worklist at path is published.
func GetSourceName(path string) string {
	hostname, _ := os.Hostname()
	return hostname + ":" + path
}

// Publisher polls a worklist file for changes, and keeps its tasks published in a Registry.
type Publisher struct {
	watcher       *worklist.Watcher
	id            string
	sourceName    string
	isPublished   bool // whether the registry has the current version of the worklist
	lastPublishAt time.Time
	invalidated   atomic.Bool
}

// NewPublisher loads the worklist at path. It fails if the file is invalid. Without hasBlobStore,
// a task with files makes it invalid.
func NewPublisher(path string, hasBlobStore bool) (*Publisher, error) {
	var validators []func(*worklist.List) error
	if !hasBlobStore {
		validators = append(validators, worklist.RejectFiles)
	}
	watcher, err := worklist.NewWatcher(path, validators...)
	if err != nil {
		return nil, err
	}
	return &Publisher{watcher: watcher, id: rand.Text(), sourceName: GetSourceName(path)}, nil
}

// List returns the last valid version of the worklist.
func (p *Publisher) List() *worklist.List { return p.watcher.List() }

// Invalidate makes Run verify at its next poll that the registry still has the worklist.
// It is safe to call concurrently with Run.
func (p *Publisher) Invalidate() { p.invalidated.Store(true) }

// Run publishes the worklist to registry until ctx is done. It calls onChange for each new
// version before publishing it, and therefore before any request can name its tasks.
func (p *Publisher) Run(ctx context.Context, registry Registry, onChange func()) {
	failures := logging.FailureLogger{Operation: "publish the worklist"}
	ticker := time.NewTicker(worklistPollInterval)
	defer ticker.Stop()

	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		changed := p.reloadWorklist()
		if changed {
			onChange()
		}
		wasInvalidated := p.invalidated.Swap(false)
		if wasInvalidated || !p.isPublished || time.Since(p.lastPublishAt) > refreshInterval {
			failures.Record(p.Publish(ctx, registry))
		}
	}
}

// Unpublish tells registry that this process is exiting, so that the definitions of live sources take
// precedence immediately. If it fails, that happens when the registry misses the refreshes.
// It ignores the cancellation of ctx, and returns within unpublishTimeout.
func (p *Publisher) Unpublish(ctx context.Context, registry Registry) {
	runWithTimeout(ctx, unpublishTimeout, func(ctx context.Context) {
		if _, err := registry.Publish(ctx, protocol.Registration{Source: p.sourceName, PublisherID: p.id, Stopped: true}); err != nil {
			slog.Debug("cannot unpublish the worklist", "error", err)
		}
	})
}

// reloadWorklist polls the file, and reports whether it loaded a new valid version.
func (p *Publisher) reloadWorklist() bool {
	fileChanged := p.watcher.Poll()
	if !fileChanged {
		return false
	}
	p.Invalidate() // a load error is published too
	if loadError := p.watcher.LoadError(); loadError != "" {
		slog.Error("cannot load the edited worklist; keeping the last valid version", "error", loadError)
		return false
	}
	slog.Info("reloaded the worklist", "tasks", len(p.List().Tasks))
	p.isPublished = false
	return true
}

// Publish refreshes the worklist's registration, and sends the task definitions only if
// registry does not have them. It must not be called concurrently with Run.
func (p *Publisher) Publish(ctx context.Context, registry Registry) (err error) {
	registration := protocol.Registration{Source: p.sourceName, PublisherID: p.id, LoadError: p.watcher.LoadError()}
	p.lastPublishAt = time.Now()
	if p.isPublished {
		p.isPublished, err = registry.Publish(ctx, registration)
		if err != nil || p.isPublished {
			return err
		}
	}

	registration.Tasks = map[string]*worklist.Definition{}
	for name, task := range p.List().Tasks {
		registration.Tasks[name] = &task.Definition
	}
	p.isPublished, err = registry.Publish(ctx, registration)
	return err
}
