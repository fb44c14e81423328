package queue

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/protocol"
	"workaholic/internal/redisconn"
	"workaholic/internal/retry"
)

// wakeup is the result of one BLPOP on wakeup lists. It is only a signal to claim, so no ticket
// is lost if its receiver dies.
type wakeup struct {
	key string // the list that was popped; empty after a timeout or an error
	err error
}

// waitForWakeup waits until one of groups may have work, for at most one BLPOP of its own.
// If it returns true, the caller has consumed a wakeup and must claim.
func (q *Queue) waitForWakeup(ctx context.Context, groups []protocol.Group) (bool, error) {
	if len(groups) == 0 {
		retry.Sleep(ctx, redisconn.MaxBlockDuration)
		return false, nil
	}
	keys := make([]string, len(groups))
	for i, group := range groups {
		keys[i] = q.keys.wakeupListKey(group.ID)
	}
	keySet := strings.Join(keys, " ")
	resultChan := make(chan wakeup, 1)
	hasDispatcher := q.wakeupWaiters.add(keySet, resultChan)
	if !hasDispatcher {
		go q.dispatchWakeups(context.WithoutCancel(ctx), keySet, keys)
	}

	var result wakeup
	select {
	case result = <-resultChan:
	case <-ctx.Done():
		removed := q.wakeupWaiters.remove(keySet, resultChan)
		if removed {
			return false, nil
		}
		result = <-resultChan
	}
	if ctx.Err() != nil {
		q.restoreWakeup(context.WithoutCancel(ctx), result)
		return false, nil
	}
	return result.key != "", result.err
}

// dispatchWakeups passes the result of one BLPOP on keys to each waiter of keySet, until none is left.
func (q *Queue) dispatchWakeups(ctx context.Context, keySet string, keys []string) {
	args := redis.Args{}.AddFlat(keys).Add(int(redisconn.MaxBlockDuration.Seconds()))
	for {
		reply, err := q.pool.ExecuteOnce(redisconn.Command("BLPOP", args...))
		result := wakeup{key: newReplyReader(reply).readString(), err: err}
		resultChan, hasMoreWaiters := q.wakeupWaiters.popFirst(keySet)
		if resultChan != nil {
			resultChan <- result
		} else {
			q.restoreWakeup(ctx, result)
		}
		if !hasMoreWaiters {
			return
		}
	}
}

// restoreWakeup pushes back a wakeup that no claim will follow. If that fails, the next heartbeat
// or claim notifies the group.
func (q *Queue) restoreWakeup(ctx context.Context, unused wakeup) {
	if unused.key != "" {
		_, _ = q.runScript(ctx, "notify_group", q.keys.parseWakeupListKey(unused.key))
	}
}

// waiterRegistry lets the callers that wait on the same keys, such as the polls of a front, share one BLPOP.
type waiterRegistry struct {
	mu sync.Mutex
	// waiters has a FIFO queue for each key set. The entry exists, even if empty, while its BLPOP is in flight.
	waiters map[string][]chan wakeup
}

// add appends a waiter, and reports whether keySet already has a dispatcher.
func (r *waiterRegistry) add(keySet string, resultChan chan wakeup) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	waiters, hasDispatcher := r.waiters[keySet]
	r.waiters[keySet] = append(waiters, resultChan)
	return hasDispatcher
}

// popFirst removes and returns the first waiter, or nil. If hasMore is false, the dispatcher must return.
func (r *waiterRegistry) popFirst(keySet string) (first chan wakeup, hasMore bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	waiters := r.waiters[keySet]
	if len(waiters) > 0 {
		first = waiters[0]
		waiters = waiters[1:]
	}
	if len(waiters) == 0 {
		delete(r.waiters, keySet)
		return first, false
	}
	r.waiters[keySet] = waiters
	return first, true
}

// remove returns false if the waiter was already popped, in which case it will receive a result.
func (r *waiterRegistry) remove(keySet string, resultChan chan wakeup) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	index := slices.Index(r.waiters[keySet], resultChan)
	if index < 0 {
		return false
	}
	r.waiters[keySet] = slices.Delete(r.waiters[keySet], index, index+1)
	return true
}
