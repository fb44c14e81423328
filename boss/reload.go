package boss

import (
	"errors"
	"fmt"
	"log/slog"

	"workaholic/internal/config"
	"workaholic/internal/instance"
)

// handleReload reloads the config, and then calls Redis without b.mu, since that call can block.
func (b *boss) handleReload() (err error) {
	previousMaxMemory := b.getRedisSettings().MaxMemory
	b.withLock(func() { err = b.reloadConfig() })
	return errors.Join(err, b.applyMaxMemory(b.ctx, previousMaxMemory))
}

// reloadConfig reopens the logs, and applies the reloadable settings to the pools and the front. b.mu must be held.
func (b *boss) reloadConfig() error {
	if err := b.logs.reopenFiles(); err != nil {
		slog.Error("cannot reopen the logs", "error", err)
	}
	loaded, err := b.options.LoadConfig()
	if err != nil {
		slog.Error("cannot reload the config; keeping the current one", "error", err)
		return err
	}
	b.config = mergeReloadableSettings(b.config, loaded)
	b.resetLimits = true
	b.configurePools()
	if b.front != nil {
		b.front.sendConfig(b.config)
	}
	if b.options.Role == instance.RoleUp {
		// The front rejects the same settings, but cannot report its error.
		if _, err := loaded.Front.TLS.Reload(b.config.Front.TLS.IsEnabled()); err != nil {
			slog.Error("reloaded the config except for front.tls", "error", err)
			return fmt.Errorf("%w; the previous TLS settings stay in use, and the other settings are reloaded", err)
		}
	}
	slog.Info("reloaded the config")
	return nil
}

// mergeReloadableSettings returns a copy of current with those settings of loaded that need no restart.
func mergeReloadableSettings(current, loaded *config.Config) *config.Config {
	merged := *current
	merged.Redis.MaxMemory = loaded.Redis.MaxMemory
	merged.Pools = loaded.Pools
	merged.Boss = loaded.Boss
	merged.Cluster = loaded.Cluster
	merged.Front = loaded.Front
	merged.Front.Host = current.Front.Host
	merged.Front.Port = current.Front.Port
	if loaded.Front.TLS.IsEnabled() != current.Front.TLS.IsEnabled() {
		merged.Front.TLS = current.Front.TLS
	}
	return &merged
}
