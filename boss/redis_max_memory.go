package boss

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"workaholic/internal/config"
	"workaholic/internal/instance"
	"workaholic/internal/osutil"
	"workaholic/internal/redisconn"
)

// defaultMaxMemoryDivisor makes the default maxmemory a quarter of the RAM.
const defaultMaxMemoryDivisor = 4

// getMaxMemory returns the maxmemory of the private Redis, in bytes.
func getMaxMemory(settings config.Redis) int64 {
	return cmp.Or(settings.MaxMemory, osutil.GetTotalMemory()/defaultMaxMemoryDivisor)
}

// getRedisSettings returns the settings as of the last reload. b.mu must not be held.
func (b *boss) getRedisSettings() config.Redis {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.config.Redis
}

// applyMaxMemory sets the maxmemory of the running private Redis, whose previous redis.max_memory was previousBytes.
// An `up` that never had the key keeps the limit that the `up` of another environment set. b.mu must not be held.
func (b *boss) applyMaxMemory(ctx context.Context, previousBytes int64) error {
	settings := b.getRedisSettings()
	if b.options.Role != instance.RoleUp || !settings.Private || (settings.MaxMemory == 0 && previousBytes == 0) {
		return nil
	}
	pool := redisconn.NewPool(settings, redisconn.Options{})
	defer pool.Close()
	maxMemory := getMaxMemory(settings)
	if _, err := pool.Execute(ctx, redisconn.Command("CONFIG", "SET", "maxmemory", maxMemory)); err != nil {
		slog.Error("cannot apply redis.max_memory", "bytes", maxMemory, "error", err)
		return fmt.Errorf("cannot apply redis.max_memory of %d bytes: %w", maxMemory, err)
	}
	return nil
}
