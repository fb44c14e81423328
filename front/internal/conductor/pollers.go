package conductor

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"workaholic/internal/protocol"
	"workaholic/internal/queue"
	"workaholic/internal/retry"
)

const (
	pollerIdleTimeout  = 15 * time.Second // how long a poller with no job stays listed after its last poll
	publishInterval    = 5 * time.Second
	minPublishInterval = 250 * time.Millisecond
	registrationTTL    = 3 * publishInterval
	maxListedPollers   = 10_000 // further pollers get jobs, but are not listed
)

// pollerRegistry tracks the workers that poll this front, and publishes them to the queue for
// /workers, /tasks and waitingFor. One call publishes all of them, so the number of Redis calls
// does not grow with the number of pollers.
type pollerRegistry struct {
	queue *queue.Queue
	added chan struct{} // signals a new poller

	mu     sync.Mutex
	states map[string]*pollerState // by owner ID
}

type pollerState struct {
	poller
	address     string
	activePolls int
	lastActive  time.Time
	jobsDone    int64
}

func newPollerRegistry(q *queue.Queue) *pollerRegistry {
	return &pollerRegistry{queue: q, added: make(chan struct{}, 1), states: map[string]*pollerState{}}
}

// beginPoll records a poll in progress. The caller must pass the result to endPoll.
func (r *pollerRegistry) beginPoll(p poller, address string) *pollerState {
	ownerID := p.deriveOwnerID()
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.states[ownerID]
	if state == nil {
		state = &pollerState{poller: p, address: address}
		if len(r.states) < maxListedPollers {
			r.states[ownerID] = state
			retry.Notify(r.added)
		}
	}
	state.activePolls++
	return state
}

func (r *pollerRegistry) endPoll(state *pollerState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	state.activePolls--
	state.lastActive = time.Now()
}

func (r *pollerRegistry) recordFinishedJob(run protocol.Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if state := r.states[protocol.GetOwnerID(run.Token)]; state != nil {
		state.jobsDone++
		state.lastActive = time.Now()
	}
}

// run publishes the pollers when one is added and every publishInterval, until ctx is done.
// It makes no Redis call while there are no pollers.
func (r *pollerRegistry) run(ctx context.Context) {
	frontID := "front:" + rand.Text()
	var refresh <-chan time.Time // nil while no pollers are published
	for {
		select {
		case <-r.added:
		case <-refresh:
		case <-ctx.Done():
			return
		}
		if refresh != nil {
			r.evictStale(ctx)
		}
		pollers := r.listPollers()
		_ = r.queue.RegisterPollers(ctx, frontID, registrationTTL, pollers) // the next refresh is the retry
		refresh = nil
		if len(pollers) > 0 {
			refresh = time.After(publishInterval)
		}
		retry.Sleep(ctx, minPublishInterval)
	}
}

// evictStale removes the pollers that have been idle for pollerIdleTimeout. It keeps those that
// hold a job, since they need not poll while they work.
func (r *pollerRegistry) evictStale(ctx context.Context) {
	pools, err := r.queue.ListPools(ctx)
	if err != nil {
		return
	}
	isBusy := map[string]bool{}
	for _, pool := range pools {
		if worker := pool.Poller(); worker != nil && worker.Ticket != nil {
			isBusy[worker.OwnerID] = true
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.states, func(ownerID string, state *pollerState) bool {
		return state.activePolls == 0 && !isBusy[ownerID] && time.Since(state.lastActive) > pollerIdleTimeout
	})
}

// listPollers returns the pollers sorted by owner ID.
func (r *pollerRegistry) listPollers() []protocol.Poller {
	r.mu.Lock()
	defer r.mu.Unlock()
	var pollers []protocol.Poller
	for _, ownerID := range slices.Sorted(maps.Keys(r.states)) {
		state := r.states[ownerID]
		pollers = append(pollers, protocol.Poller{
			OwnerID:  ownerID,
			WorkerID: state.workerID,
			Address:  state.address,
			Task:     state.task,
			Domain:   state.domain,
			JobsDone: state.jobsDone,
		})
	}
	return pollers
}
