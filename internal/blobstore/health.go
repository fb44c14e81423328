package blobstore

import (
	"context"
	"fmt"
	"sync"
	"time"

	"workaholic/internal/diskspace"
)

const (
	healthTTL     = time.Second     // after which a request starts a new probe
	maxHealthAge  = time.Minute     // after which a result is no longer returned
	healthTimeout = 3 * time.Second // after which a store that has not responded is unavailable
	// maxHealthWait is how long the request that starts a probe waits for its result.
	maxHealthWait = 10 * time.Millisecond
)

// Health is the state of a store. The zero value means unknown.
type Health struct {
	Err  error           // why the store is unavailable, or nil
	Disk diskspace.Usage // zero unless the store is a directory
}

// healthCache is the result of the latest probe.
type healthCache struct {
	mu             sync.Mutex
	health         Health
	probedAt       time.Time
	probeStartedAt time.Time // zero unless a probe is running
}

// GetHealth returns the result of a recent probe of the store, and starts the next one when it is due.
// A slow store does not delay it by more than maxHealthWait.
func (v *Verifier) GetHealth(ctx context.Context) Health {
	if v.backend == nil {
		return Health{}
	}
	cache := &v.cachedHealth
	if cache.beginProbe() {
		done := make(chan struct{})
		go func() {
			defer close(done)
			cache.endProbe(v.probeHealth(context.WithoutCancel(ctx)))
		}()
		select {
		case <-done:
		case <-time.After(maxHealthWait):
		}
	}
	return cache.getHealth()
}

func (v *Verifier) probeHealth(ctx context.Context) Health {
	binding, err := v.registry.ReadBlobStoreBinding(ctx, v.roleName)
	if err != nil {
		return Health{} // an outage of Redis says nothing about the store
	}
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	markerIDs, err := v.backend.ListMarkers(ctx)
	if err != nil {
		return Health{Err: err}
	}
	if !v.matches(binding, markerIDs) {
		return Health{Err: v.newMissingMarkerError(binding)}
	}
	if directory, isDirectory := v.backend.(Directory); isDirectory {
		return Health{Disk: diskspace.MeasureDirectory(directory.Path)}
	}
	return Health{}
}

// beginProbe reports whether the caller is to probe the store.
func (c *healthCache) beginProbe() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	isDue := c.probeStartedAt.IsZero() && time.Since(c.probedAt) >= healthTTL
	if isDue {
		c.probeStartedAt = time.Now()
	}
	return isDue
}

func (c *healthCache) endProbe(health Health) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.health, c.probedAt, c.probeStartedAt = health, time.Now(), time.Time{}
}

func (c *healthCache) getHealth() Health {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case !c.probeStartedAt.IsZero() && time.Since(c.probeStartedAt) > healthTimeout: // a system call ignores its context
		return Health{Err: fmt.Errorf("the blob store has not responded for %s", time.Since(c.probeStartedAt).Round(time.Second))}
	case time.Since(c.probedAt) > maxHealthAge:
		return Health{}
	}
	return c.health
}
