// Command asynq is a benchmark peer. It implements the measured part of Workaholic's API with asynq.
package main

import (
	"context"
	"log"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"github.com/spf13/pflag"

	"workaholic/integration/bench/peers/peer"
)

var (
	redisAddress  = pflag.String("redis", "", "the address of Redis, or the path of its socket")
	checkInterval = pflag.Duration("check-interval", 0, "TaskCheckInterval; 0 is asynq's default")
)

func main() { log.Fatal(peer.Run(openQueue, startWorkers)) }

func newRedisClient() *redis.Client {
	return redis.NewClient(&redis.Options{Addr: *redisAddress, PoolSize: peer.PoolSize})
}

func startWorkers(tasks peer.Worklist, concurrency int) error {
	server := asynq.NewServerFromRedisClient(newRedisClient(), asynq.Config{Concurrency: concurrency, TaskCheckInterval: *checkInterval})
	return server.Start(asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
		return tasks.RunJob(ctx, peer.Job{TaskName: task.Type(), Argument: task.Payload()}, func(output []byte) error {
			_, err := task.ResultWriter().Write(output)
			return err
		})
	}))
}
