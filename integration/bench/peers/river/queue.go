package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"workaholic/integration/bench/peers/peer"
)

// statusByState maps River's states to Workaholic's statuses.
var statusByState = map[rivertype.JobState]string{
	rivertype.JobStateAvailable: "queue",
	rivertype.JobStateRunning:   "assigned",
	rivertype.JobStateCompleted: "end",
	rivertype.JobStateDiscarded: "error",
}

// queue implements peer.Queue.
type queue struct {
	pool   *pgxpool.Pool
	client *river.Client[pgx.Tx]
}

// openQueue also creates River's tables, so the front must be ready before the boss starts.
func openQueue() (peer.Queue, error) {
	pool, err := openPool(peer.PoolSize)
	if err != nil {
		return nil, err
	}
	if err := createTables(context.Background(), pool); err != nil {
		return nil, fmt.Errorf("cannot create River's tables: %w", err)
	}
	client, err := river.NewClient(riverpgxv5.New(pool), newConfig())
	return queue{pool, client}, err
}

func createTables(ctx context.Context, pool *pgxpool.Pool) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), nil)
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	if err == nil && *unlogged {
		_, err = pool.Exec(ctx, "ALTER TABLE river_job SET UNLOGGED")
	}
	return err
}

func (q queue) Ping(ctx context.Context) error { return q.pool.Ping(ctx) }

func (q queue) Enqueue(ctx context.Context, job peer.Job) (string, error) {
	result, err := q.client.Insert(ctx, jobArgs(job), nil)
	if err != nil {
		return "", err
	}
	return strconv.FormatInt(result.Job.ID, 10), nil
}

func (q queue) EnqueueBatch(ctx context.Context, jobs []peer.Job) error {
	params := make([]river.InsertManyParams, len(jobs))
	for i, job := range jobs {
		params[i].Args = jobArgs(job)
	}
	_, err := q.client.InsertManyFast(ctx, params)
	return err
}

func (q queue) GetStatus(ctx context.Context, ticket string) (string, error) {
	id, err := strconv.ParseInt(ticket, 10, 64)
	if err != nil {
		return "", err
	}
	job, err := q.client.JobGet(ctx, id)
	if errors.Is(err, river.ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return statusByState[job.State], nil
}

func (q queue) CountJobs(ctx context.Context) (map[string]int, error) {
	rows, err := q.pool.Query(ctx, "SELECT state::text, count(*) FROM river_job GROUP BY state")
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	var state rivertype.JobState
	var count int
	_, err = pgx.ForEachRow(rows, []any{&state, &count}, func() error {
		counts[statusByState[state]] += count
		return nil
	})
	return counts, err
}
