package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"workaholic/boss"
	"workaholic/internal/config"
	"workaholic/internal/queue"
)

// checkRedis verifies the configured server, or that the executable for a private Redis exists.
func checkRedis(cfg *config.Config) error {
	if cfg.Redis.Private {
		_, err := boss.FindRedisServer()
		return err
	}
	jobQueue := queue.New(cfg.Redis, cfg.Environment)
	defer jobQueue.Close()
	return jobQueue.VerifyServer()
}

// checkPrivateRedisData validates the append-only files of the private Redis, if cfg uses it.
// Missing permission is only a warning, because `up` may run as another user.
func checkPrivateRedisData(cfg *config.Config) error {
	if !cfg.Redis.Private {
		return nil
	}
	tails, err := boss.ValidatePrivateRedisData(cfg)
	if errors.Is(err, fs.ErrPermission) {
		fmt.Fprintf(os.Stderr, "Warning: %v; run check as the owner of state_dir to validate it\n", err)
		return nil
	}
	for _, tail := range tails {
		fmt.Fprintf(os.Stderr, "Warning: %s ends with %d NUL bytes, which the next start trims\n", tail.Path, tail.ByteCount)
	}
	return err
}

// warnIfRedisFull prints a warning if Redis is running and too full for new jobs. That does not fail
// the check, so that `check && reload` can apply a higher redis.max_memory.
func warnIfRedisFull(ctx context.Context, cfg config.Config) {
	if cfg.Redis.Private {
		boss.UsePrivateRedis(&cfg)
	}
	jobQueue := queue.New(cfg.Redis, cfg.Environment)
	defer jobQueue.Close()
	if jobQueue.Ping(ctx) != nil {
		return
	}
	usage, err := jobQueue.GetMemoryUsage(ctx)
	if err != nil || !usage.IsFull() {
		return
	}
	description, err := jobQueue.DescribeFullMemory(ctx, usage)
	if err != nil {
		description = "Redis is full, and its memory usage cannot be read: " + err.Error()
	}
	fmt.Fprintf(os.Stderr, "Warning: %s.\n", description)
}
