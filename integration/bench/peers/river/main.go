// Command river is a benchmark peer. It implements the measured part of Workaholic's API with River.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/spf13/pflag"

	"workaholic/integration/bench/peers/peer"
)

// workerPoolSize keeps the front and the boss within PostgreSQL's default of 100 connections.
// River fetches and completes jobs in batches, so it needs few at any concurrency.
const workerPoolSize = 16

var (
	postgresURL = pflag.String("postgres", "", "the URL of PostgreSQL")
	unlogged    = pflag.Bool("unlogged", false, "make the table of jobs unlogged, like a Redis without persistence")
)

// jobArgs is the only kind of job. Its TaskName selects the command.
type jobArgs peer.Job

func (jobArgs) Kind() string { return "job" }

func main() { log.Fatal(peer.Run(openQueue, startWorkers)) }

func openPool(size int) (*pgxpool.Pool, error) {
	return pgxpool.New(context.Background(), fmt.Sprintf("%s&pool_max_conns=%d", *postgresURL, size))
}

// newConfig returns the settings of both roles. The front needs FetchCooldown too, because it limits the
// rate of insert notifications. The default of 100 ms would limit 4 slots to 40 jobs per second.
func newConfig() *river.Config {
	return &river.Config{
		FetchCooldown:               river.FetchCooldownMin,
		FetchPollInterval:           20 * time.Millisecond, // as in `river bench`
		MaxAttempts:                 1,
		CompletedJobRetentionPeriod: peer.Retention,
	}
}

func startWorkers(tasks peer.Worklist, concurrency int) error {
	pool, err := openPool(workerPoolSize)
	if err != nil {
		return err
	}
	// Autovacuum maintains the planner's statistics in a long-running database, but has not yet run in a trial.
	if _, err := pool.Exec(context.Background(), "ANALYZE river_job"); err != nil {
		return err
	}
	config := newConfig()
	config.Queues = map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: concurrency}}
	config.Workers = river.NewWorkers()
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[jobArgs]) error {
		return tasks.RunJob(ctx, peer.Job(job.Args), func(output []byte) error { return river.RecordOutput(ctx, string(output)) })
	}))
	client, err := river.NewClient(riverpgxv5.New(pool), config)
	if err != nil {
		return err
	}
	return client.Start(context.Background())
}
