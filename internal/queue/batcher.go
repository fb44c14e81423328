package queue

import (
	"slices"
	"sync"
)

const (
	// executorCount is the maximum number of a batcher's concurrent round trips. With two, Redis
	// executes one batch while this process encodes the next.
	executorCount = 2

	// minOverlapWeight is the weight at which a pending batch is worth the fixed cost of a further round trip.
	minOverlapWeight = 20
)

// batcher merges concurrent calls into one round trip. It has no timer: each batch is the calls
// that arrived during the previous one, so a single call is not delayed.
type batcher[Call any] struct {
	execute func(executorIndex int, calls []Call) // stores each result in its call; runs once at a time for each index

	mu        sync.Mutex
	pending   *batch[Call]
	isRunning [executorCount]bool // executeBatches is running with that index
}

type batch[Call any] struct {
	calls  []Call
	weight int
	done   chan struct{}
}

// do adds call to the pending batch, and returns when that has been executed. weight is the call's
// cost in Redis, in units of one enqueued job.
func (b *batcher[Call]) do(call Call, weight int) {
	b.mu.Lock()
	if b.pending == nil {
		b.pending = &batch[Call]{done: make(chan struct{})}
	}
	pending := b.pending
	pending.calls = append(pending.calls, call)
	pending.weight += weight
	idleIndex := slices.Index(b.isRunning[:], false)
	if idleIndex >= 0 && (pending.weight >= minOverlapWeight || !slices.Contains(b.isRunning[:], true)) {
		b.isRunning[idleIndex] = true
		go b.executeBatches(idleIndex)
	}
	b.mu.Unlock()
	<-pending.done
}

// executeBatches returns when no batch is pending.
func (b *batcher[Call]) executeBatches(executorIndex int) {
	for {
		b.mu.Lock()
		next := b.pending
		b.pending = nil
		b.isRunning[executorIndex] = next != nil
		b.mu.Unlock()
		if next == nil {
			return
		}
		b.execute(executorIndex, next.calls)
		close(next.done)
	}
}
