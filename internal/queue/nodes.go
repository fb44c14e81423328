package queue

import (
	"context"
	"time"

	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
)

// remotePoolName is the name of the single-worker pool that represents a poller in ListPools.
const remotePoolName = "remote"

// Heartbeat records the workers that a boss runs, and returns those that it should run.
func (q *Queue) Heartbeat(ctx context.Context, heartbeat protocol.Heartbeat) (protocol.DesiredState, error) {
	// The script stores the pool statuses without decoding them.
	poolStatuses := encodeJSON(heartbeat.PoolStatuses)
	heartbeat.PoolStatuses = nil
	reply, err := q.runScript(ctx, "heartbeat", encodeJSON(heartbeat), poolStatuses)
	reader := newReplyReader(reply)
	state := protocol.DesiredState{FencingToken: reader.readString()}
	for reader.hasNext() {
		state.Allocations = append(state.Allocations, parseAllocation(reader.readArray()))
	}
	return state, err
}

func parseAllocation(reader *replyReader) protocol.Allocation {
	allocation := protocol.Allocation{Max: reader.readInt(), Capped: reader.readBool()}
	workerNumbers := reader.readArray()
	for workerNumbers.hasNext() {
		allocation.WorkerNumbers = append(allocation.WorkerNumbers, workerNumbers.readInt())
	}
	return allocation
}

// RegisterPollers replaces the pollers of the front frontID, which must differ from every boss's ID.
// ListPools returns each of them as a remote pool until ttl has passed with no further call.
func (q *Queue) RegisterPollers(ctx context.Context, frontID string, ttl time.Duration, pollers []protocol.Poller) error {
	pools := make([]protocol.PoolStatus, len(pollers))
	for i, poller := range pollers {
		pools[i] = protocol.PoolStatus{
			Name:    remotePoolName,
			Remote:  true,
			Host:    poller.Address,
			Domain:  poller.Domain,
			Status:  protocol.StatusRunning,
			Tasks:   []string{poller.Task},
			Workers: []protocol.WorkerInfo{{ID: poller.WorkerID, OwnerID: poller.OwnerID, JobsDone: poller.JobsDone}},
		}
	}
	_, err := q.runScript(ctx, "register_pollers", frontID, ttl.Milliseconds(), encodeJSON(pools))
	return err
}

// ScalePool sets a pool's size on every boss that has the pool or, if host is not empty, on those of that host.
func (q *Queue) ScalePool(ctx context.Context, poolName string, size int, host string) error {
	return q.setPoolSize(ctx, poolName, size, host, "")
}

// ScaleBossPool sets a pool's size on the one boss that has nodeID.
func (q *Queue) ScaleBossPool(ctx context.Context, poolName string, size int, nodeID string) error {
	if nodeID == "" {
		return apierror.New(apierror.BadRequest, "boss is empty; reload the Workers page and scale the pool again")
	}
	return q.setPoolSize(ctx, poolName, size, "", nodeID)
}

func (q *Queue) setPoolSize(ctx context.Context, poolName string, size int, host, nodeID string) error {
	reply, err := q.runScript(ctx, "scale_pool", poolName, size, host, nodeID)
	if replyString(reply) == replyUnknown {
		return apierror.NewUnknownPool(poolName)
	}
	return err
}
