package httpapi

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"workaholic/internal/apierror"
)

// MaxSmallBodyBytes is the size up to which a request or response body needs no reservation.
const MaxSmallBodyBytes = MaxPooledBufferBytes

const reservationTimeout = 5 * time.Second

var errBudgetExhausted = apierror.New(apierror.NotReady, "the front's memory budget for bodies over 64 KiB is in use; try again shortly")

// Budget limits the total size of the large bodies in memory. It is safe for concurrent use.
type Budget struct {
	capacity    int
	semaphore   *semaphore.Weighted
	waiterCount atomic.Int64
}

// NewBudget returns a budget of capacity bytes.
func NewBudget(capacity int) *Budget {
	return &Budget{capacity: capacity, semaphore: semaphore.NewWeighted(int64(capacity))}
}

// Reserve waits up to reservationTimeout for size bytes, or for the whole budget if size exceeds it.
// release is idempotent.
func (b *Budget) Reserve(ctx context.Context, size int) (release func(), err error) {
	if release := b.TryReserve(size); release != nil {
		return release, nil
	}
	b.waiterCount.Add(1)
	defer b.waiterCount.Add(-1)
	ctx, cancel := context.WithTimeout(ctx, reservationTimeout)
	defer cancel()
	weight := int64(min(size, b.capacity))
	if b.semaphore.Acquire(ctx, weight) != nil {
		return nil, errBudgetExhausted
	}
	return b.newReleaseFunc(weight), nil
}

// TryReserve is Reserve without the wait. It returns nil if size bytes are not available.
func (b *Budget) TryReserve(size int) (release func()) {
	weight := int64(min(size, b.capacity))
	if !b.semaphore.TryAcquire(weight) {
		return nil
	}
	return b.newReleaseFunc(weight)
}

func (b *Budget) newReleaseFunc(weight int64) func() {
	return sync.OnceFunc(func() { b.semaphore.Release(weight) })
}
