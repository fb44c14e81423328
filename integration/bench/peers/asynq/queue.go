package main

import (
	"context"
	"errors"
	"slices"

	"github.com/hibiken/asynq"
	"golang.org/x/sync/errgroup"

	"workaholic/integration/bench/peers/peer"
)

const queueName = "default"

// statusByState maps asynq's states to Workaholic's statuses.
var statusByState = map[asynq.TaskState]string{
	asynq.TaskStatePending:   "queue",
	asynq.TaskStateActive:    "assigned",
	asynq.TaskStateCompleted: "end",
	asynq.TaskStateArchived:  "error",
}

// queue implements peer.Queue.
type queue struct {
	client    *asynq.Client
	inspector *asynq.Inspector
}

func openQueue() (peer.Queue, error) {
	redisClient := newRedisClient()
	return queue{asynq.NewClientFromRedisClient(redisClient), asynq.NewInspectorFromRedisClient(redisClient)}, nil
}

func (q queue) Ping(context.Context) error { return q.client.Ping() }

func (q queue) Enqueue(ctx context.Context, job peer.Job) (string, error) {
	info, err := q.client.EnqueueContext(ctx, asynq.NewTask(job.TaskName, job.Argument), asynq.MaxRetry(0), asynq.Retention(peer.Retention))
	if err != nil {
		return "", err
	}
	return info.ID, nil
}

// EnqueueBatch divides jobs among the connections of the pool, because asynq has no bulk insert.
func (q queue) EnqueueBatch(ctx context.Context, jobs []peer.Job) error {
	var group errgroup.Group
	for chunk := range slices.Chunk(jobs, len(jobs)/peer.PoolSize+1) {
		group.Go(func() error {
			for _, job := range chunk {
				if _, err := q.Enqueue(ctx, job); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (q queue) GetStatus(_ context.Context, ticket string) (string, error) {
	info, err := q.inspector.GetTaskInfo(queueName, ticket)
	if errors.Is(err, asynq.ErrTaskNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return statusByState[info.State], nil
}

func (q queue) CountJobs(context.Context) (map[string]int, error) {
	info, err := q.inspector.GetQueueInfo(queueName)
	if err != nil {
		return nil, err
	}
	return map[string]int{"queue": info.Pending, "assigned": info.Active, "end": info.Completed, "error": info.Archived}, nil
}
