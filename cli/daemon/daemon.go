// Package daemon starts the long-running roles: up, boss, worker and front, and the child
// processes that a boss supervises. It loads the config, opens the stores that a role needs,
// and can move a role to the background.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"

	"workaholic/boss"
	"workaholic/internal/client"
	"workaholic/internal/config"
	"workaholic/internal/history"
	"workaholic/internal/instance"
	"workaholic/internal/ipc"
	"workaholic/internal/queue"
)

// stores holds the data stores of a role that has direct access to Redis.
type stores struct {
	queue   *queue.Queue
	history *history.Store // nil if history is not configured
}

// openStores creates the stores that cfg describes. It opens no connection yet. roleName is "" for a supervised process.
func openStores(cfg *config.Config, roleName string) (stores, error) {
	jobQueue := queue.New(cfg.Redis, cfg.Environment)
	jobQueue.UseBlobStore(cfg, roleName)
	historyStore, err := history.Open(cfg)
	if historyStore != nil {
		jobQueue.EnableHistory()
	}
	return stores{queue: jobQueue, history: historyStore}, err
}

// describeRole returns a name for this process that is unique among all hosts.
func describeRole(role string) string {
	hostname, _ := os.Hostname()
	return fmt.Sprintf("role %s on %s (pid %d)", role, hostname, os.Getpid())
}

// openVerifiedStores calls openStores, and rejects a database that history cannot use. The supervised
// front does not call it, because that must be able to restart while the database is read-only.
func openVerifiedStores(ctx context.Context, cfg *config.Config, role string) (stores, error) {
	opened, err := openStores(cfg, describeRole(role))
	if err != nil || opened.history == nil {
		return opened, err
	}
	return opened, opened.history.VerifyDatabase(ctx)
}

// resolvePrivateRedis points cfg at the private Redis if no other is configured. Only `up`
// starts that Redis, so for any other role it must already be running. A supervised child
// receives a config that is already resolved.
func resolvePrivateRedis(cfg *config.Config, role string) error {
	if !cfg.Redis.Private {
		return nil
	}
	if role != instance.RoleUp && !boss.IsPrivateRedisRunning(cfg) {
		return errors.New("no Redis is configured, and no `workaholic up` runs here to share its own; set redis.host or redis.url, or run `workaholic up`")
	}
	boss.UsePrivateRedis(cfg)
	return nil
}

// newThinQueue returns a queue that is accessed through the front at endpoint.
func newThinQueue(endpoint *ipc.FrontEndpoint) (client.Queue, error) {
	frontClient, err := client.New(endpoint.URL, endpoint.Token)
	return client.Queue{Client: frontClient}, err
}
