package queue

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

const poolCacheTTL = 100 * time.Millisecond

// ListPools returns the pools of all live nodes, sorted by host and name, with each worker's current ticket.
func (q *Queue) ListPools(ctx context.Context) ([]protocol.PoolStatus, error) {
	reply, err := q.runScript(ctx, "list_pools")
	if err != nil {
		return nil, err
	}
	reader := newReplyReader(reply)
	ticketsByOwner := parseRuns(reader.readArray())
	var allPools []protocol.PoolStatus
	seenPollers := map[string]bool{} // by owner ID; a poller can be registered by several fronts
	for reader.hasNext() {
		node := reader.readArray()
		nodeID := node.readString()
		heartbeatAt := ticket.Time(node.readInt64())
		var pools []protocol.PoolStatus
		if err := json.Unmarshal(node.readBytes(), &pools); err != nil {
			return nil, fmt.Errorf("cannot read the pool statuses of a node in Redis: %w", err)
		}
		requestedSizes := parseRequestedSizes(node.readArray())
		for _, pool := range pools {
			if poller := pool.Poller(); poller != nil {
				if seenPollers[poller.OwnerID] {
					continue
				}
				seenPollers[poller.OwnerID] = true
			}
			for i := range pool.Workers {
				pool.Workers[i].Ticket = ticketsByOwner[pool.Workers[i].OwnerID]
			}
			pool.Heartbeat, pool.NodeID, pool.RequestedSize = heartbeatAt, nodeID, requestedSizes[pool.Name]
			allPools = append(allPools, pool)
		}
	}
	slices.SortStableFunc(allPools, func(a, b protocol.PoolStatus) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Name, b.Name), cmp.Compare(a.NodeID, b.NodeID))
	})
	return allPools, nil
}

// parseRequestedSizes returns the requested size of each pool of a node, by pool name.
func parseRequestedSizes(reader *replyReader) map[string]int {
	sizesByPool := map[string]int{}
	for reader.hasNext() {
		poolName := reader.readString()
		sizesByPool[poolName] = reader.readInt()
	}
	return sizesByPool
}

// parseRuns returns the ticket ID of each run, by the owner ID in its token.
func parseRuns(reader *replyReader) map[string]*uuid.UUID {
	ticketsByOwner := map[string]*uuid.UUID{}
	for reader.hasNext() {
		ownerID := protocol.GetOwnerID(reader.readString())
		ticketsByOwner[ownerID] = new(reader.readUUID())
	}
	return ticketsByOwner
}

// poolCache lets the tickets of one page, and concurrent clients, share one call of ListPools.
type poolCache struct {
	mu       sync.Mutex
	pools    []protocol.PoolStatus
	loadedAt time.Time
}

// listCachedPools returns a result of ListPools that is at most poolCacheTTL old.
// It also keeps Queue.cachedCatalog as recent as the pools, since its caller reads that next.
func (q *Queue) listCachedPools(ctx context.Context) ([]protocol.PoolStatus, error) {
	cache := &q.cachedPools
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if time.Since(cache.loadedAt) > poolCacheTTL {
		pools, err := q.ListPools(ctx)
		if err != nil {
			return nil, err
		}
		if _, err := q.GetCatalog(ctx); err != nil {
			return nil, err
		}
		cache.pools = pools
		cache.loadedAt = time.Now()
	}
	return cache.pools, nil
}
