// Package redisconn is the transport to Redis: it dials the current primary, directly, through
// Sentinel or in a Redis Cluster, pools connections, retries calls during a short outage, shares subscriptions and
// classifies errors. It has no knowledge of keys or scripts.
package redisconn

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/config"
	"workaholic/internal/diskspace"
	"workaholic/internal/retry"
)

// MaxBlockDuration is the longest timeout that a blocking command such as BLPOP may have.
const MaxBlockDuration = 5 * time.Second

const (
	ioTimeout          = 8 * time.Second // a read or write that takes longer means that the connection is dead
	retryTimeout       = 3 * time.Second // from the start of an outage until calls fail
	retryInterval      = 25 * time.Millisecond
	maxConcurrentCalls = 64
	maxIdleConnections = 16
	idleTimeout        = time.Minute
)

// Options are the settings of a Pool that depend on the process, not on the configuration.
type Options struct {
	// BlockingSockets makes connections wait in the kernel instead of Go's network poller.
	// It suits a process that makes one call at a time.
	BlockingSockets bool
	// RoutingKey selects the shard of a Redis Cluster. Every key that the pool uses must have its hash tag.
	RoutingKey string
}

// Pool is the set of connections to the current primary. It is safe for concurrent use.
type Pool struct {
	settings config.Redis
	options  Options
	sentinel *sentinelClient // nil without Sentinel
	locator  *locator

	ctx    context.Context // done after Close; it ends the subscriptions
	cancel context.CancelFunc

	connections atomic.Pointer[redis.Pool]
	outageStart atomic.Pointer[time.Time] // nil while Redis is available
	semaphore   chan struct{}             // limits the concurrent calls of Execute
}

// NewPool returns a pool that connects on first use. The caller must close it.
func NewPool(settings config.Redis, options Options) *Pool {
	ctx, cancel := context.WithCancel(context.Background())
	p := &Pool{
		settings:  settings,
		options:   options,
		locator:   newLocator(settings, options.RoutingKey),
		ctx:       ctx,
		cancel:    cancel,
		semaphore: make(chan struct{}, maxConcurrentCalls),
	}
	p.connections.Store(p.newConnections())
	if settings.Sentinel.Master != "" {
		p.sentinel = &sentinelClient{settings: settings}
		go p.sentinel.watchFailovers(ctx, func() { p.discardConnections(p.connections.Load()) })
	}
	return p
}

// Close closes the connections and ends the subscriptions.
func (p *Pool) Close() {
	p.cancel()
	_ = p.connections.Load().Close()
}

// Func is one exchange of commands and replies on a connection.
type Func func(redis.Conn) (any, error)

// Command returns a Func that sends one command.
func Command(name string, args ...any) Func {
	return func(conn redis.Conn) (any, error) { return conn.Do(name, args...) }
}

// Execute runs fn on a pooled connection. After a connection error it retries at least once, since
// only the reply may have been lost, and until retryTimeout has passed since the outage began.
// fn must therefore be idempotent.
//
// ctx cancels only waiting: for one of the maxConcurrentCalls slots, and between retries. If a slot
// is free, fn runs even though ctx is done, and it is never interrupted.
func (p *Pool) Execute(ctx context.Context, fn Func) (any, error) {
	if err := p.acquireSlot(ctx); err != nil {
		return nil, err
	}
	defer p.releaseSlot()

	reply, err := p.ExecuteOnce(fn)
	if !IsUnavailable(err) {
		return reply, err
	}
	policy := retry.Policy{Interval: retryInterval, ShouldRetry: p.shouldRetry}
	err = retry.Do(ctx, policy, func() error {
		reply, err = p.ExecuteOnce(fn)
		return err
	})
	return reply, err
}

// ExecuteOnce runs fn on a pooled connection, without retries. It takes no slot, so a blocking
// command does not delay other calls.
func (p *Pool) ExecuteOnce(fn Func) (any, error) {
	connections := p.connections.Load()
	conn := connections.Get()
	reply, err := fn(conn)
	_ = conn.Close()

	err = classifyError(err)
	if IsUnavailable(err) {
		p.outageStart.CompareAndSwap(nil, new(time.Now()))
		p.discardConnections(connections) // when one has failed, the others are probably broken too
		err = cmp.Or(diskspace.Measure(p.settings).CheckFull(), err)
	} else if p.outageStart.Load() != nil {
		p.outageStart.Store(nil)
	}
	return reply, err
}

func (p *Pool) acquireSlot(ctx context.Context) error {
	select {
	case p.semaphore <- struct{}{}:
		return nil
	default:
	}
	select {
	case p.semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return newUnavailableError(ctx.Err())
	}
}

func (p *Pool) releaseSlot() { <-p.semaphore }

// shouldRetry measures retryTimeout from the start of the outage, which all calls share, so that
// calls fail quickly during a long outage.
func (p *Pool) shouldRetry(err error) bool {
	outageStart := p.outageStart.Load()
	return IsUnavailable(err) && (outageStart == nil || time.Since(*outageStart) <= retryTimeout)
}

func (p *Pool) newConnections() *redis.Pool {
	return &redis.Pool{Dial: p.dial, MaxIdle: maxIdleConnections, IdleTimeout: idleTimeout}
}

// discardConnections closes connections and installs an empty set, unless another call already has.
func (p *Pool) discardConnections(connections *redis.Pool) {
	replaced := p.connections.CompareAndSwap(connections, p.newConnections())
	if replaced {
		_ = connections.Close()
	}
}
