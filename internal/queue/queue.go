// Package queue stores tickets, tasks and nodes in Redis. It owns every key and script: each state
// change is one Lua script in the directory lua.
package queue

import (
	"context"
	"crypto/rand"
	"sync/atomic"

	"workaholic/internal/blobstore"
	"workaholic/internal/config"
	"workaholic/internal/redisconn"
)

// noExpiry is the TTL of tickets that are kept forever.
const noExpiry = -1

// Queue is the tickets, tasks and nodes of one environment. It is safe for concurrent use.
//
// Its methods retry during a short outage, and then fail with apierror.RedisUnavailable. Their ctx
// cancels only waiting, as in redisconn.Pool.Execute: a command that was sent is never interrupted.
type Queue struct {
	pool            *redisconn.Pool
	keys            keyBuilder
	ticketTTLMillis int64               // of the tickets that this process enqueues, or noExpiry
	blobs           blobstore.Store     // nil if there is none
	blobVerifier    *blobstore.Verifier // nil before UseBlobStore
	isWorker        bool
	hasHistory      bool
	isPrivateRedis  bool

	migrationError  atomic.Pointer[error] // see GetMigrationError
	cachedCatalog   atomic.Pointer[Catalog]
	cachedPools     poolCache
	cachedBreakdown breakdownCache
	diskBudget      diskBudget
	enqueueClients  [executorCount]enqueueClient
	memoryBudget    memoryBudget
	submitBatcher   batcher[*submitCall]
	statusBatcher   batcher[*statusCall]
	wakeupWaiters   waiterRegistry

	ticketTopic *redisconn.Topic
	timerTopic  *redisconn.Topic
	outboxTopic *redisconn.Topic
}

// New returns a queue that connects on first use. The caller must close it.
func New(settings config.Redis, environment string) *Queue {
	return newQueue(settings, environment, redisconn.Options{})
}

// NewForWorker is New for a process that makes one call at a time.
func NewForWorker(settings config.Redis, environment string) *Queue {
	q := newQueue(settings, environment, redisconn.Options{BlockingSockets: true})
	q.isWorker = true
	return q
}

func newQueue(settings config.Redis, environment string, options redisconn.Options) *Queue {
	keys := newKeyBuilder(environment)
	options.RoutingKey = keys.prefix
	pool := redisconn.NewPool(settings, options)
	q := &Queue{
		pool:            pool,
		keys:            keys,
		ticketTTLMillis: settings.TicketTTL.Milliseconds(),
		isPrivateRedis:  settings.Private,
		diskBudget:      diskBudget{settings: settings},

		wakeupWaiters: waiterRegistry{waiters: map[string][]chan wakeup{}},
		ticketTopic:   pool.NewTopic(keys.ticketChannel()),
		timerTopic:    pool.NewTopic(keys.timerChannel()),
		outboxTopic:   pool.NewTopic(keys.outboxChannel()),
	}
	if settings.TicketTTL < 0 {
		q.ticketTTLMillis = noExpiry
	}
	q.cachedCatalog.Store(&Catalog{})
	for i := range q.enqueueClients {
		q.enqueueClients[i].id = rand.Text()
	}
	q.submitBatcher.execute = q.executeSubmitCalls
	q.statusBatcher.execute = q.executeStatusCalls
	return q
}

// Close closes the connections and ends the subscriptions.
func (q *Queue) Close() { q.pool.Close() }

// runCommand sends one idempotent command.
func (q *Queue) runCommand(ctx context.Context, name string, args ...any) (any, error) {
	return q.pool.Execute(ctx, redisconn.Command(name, args...))
}
