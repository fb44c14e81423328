package daemon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"workaholic/boss"
	"workaholic/internal/config"
	"workaholic/internal/instance"
	"workaholic/internal/maintenance"
	"workaholic/internal/osutil"
)

// RunBoss runs the role up, boss or worker until it is stopped. It sets the Config, LoadConfig,
// Queue and RunMaintenance fields of options from the config that configOptions selects.
func RunBoss(options boss.Options, configOptions config.Options) (err error) {
	osutil.DisableDumping()
	osutil.SetCloseOnExec()
	if options.Pool != "" {
		options.Pool, err = config.NormalizePoolName(options.Pool)
		if err != nil {
			return err
		}
	}

	options.LoadConfig = func() (*config.Config, error) { return loadBossConfig(&options, configOptions) }
	options.Config, err = options.LoadConfig()
	if err != nil {
		return err
	}
	if err := setQueue(&options); err != nil {
		return err
	}
	return boss.Run(options)
}

// loadBossConfig loads the config at startup, when options.Config is nil, or for a reload.
func loadBossConfig(options *boss.Options, configOptions config.Options) (*config.Config, error) {
	cfg, err := config.Load(configOptions)
	if err != nil {
		return nil, err
	}
	if options.Role == instance.RoleUp {
		if err := validateFrontConfig(cfg, options.Config); err != nil {
			return nil, err
		}
	}
	return cfg, selectPools(cfg, options.Role, options.Pool)
}

// validateFrontConfig rejects a config that the supervised front of `up` would reject, because
// a child process cannot report the result of a reload. startupConfig is nil at startup.
func validateFrontConfig(cfg, startupConfig *config.Config) error {
	if _, err := cfg.Front.ListenAddress(); err != nil {
		return err
	}
	if startupConfig == nil {
		return nil
	}
	return startupConfig.Front.ValidateReload(cfg.Front)
}

// selectPools reduces cfg.Pools to the pool poolName, if that is not empty. The worker role
// always runs one pool, with one worker.
func selectPools(cfg *config.Config, role, poolName string) error {
	if poolName == "" && role != instance.RoleWorker {
		return nil
	}
	poolNames := slices.Sorted(maps.Keys(cfg.Pools))
	if poolName == "" && len(poolNames) == 1 {
		poolName = poolNames[0]
	}
	poolName = cmp.Or(poolName, config.DefaultPool)
	pool, found := cfg.Pools[poolName]
	if !found {
		return fmt.Errorf("%s has no pool %q; give --pool one of %s", cfg.Path, poolName, strings.Join(poolNames, ", "))
	}
	if role == instance.RoleWorker {
		pool.Number = 1
	}
	cfg.Pools = map[string]config.Pool{poolName: pool}
	return nil
}

// setQueue sets options.Queue. With direct access to Redis it also sets options.RunMaintenance;
// a thin boss leaves maintenance to its front.
func setQueue(options *boss.Options) (err error) {
	if options.Front != nil {
		options.Queue, err = newThinQueue(options.Front)
		return err
	}
	if err := resolvePrivateRedis(options.Config, options.Role); err != nil {
		return err
	}
	stores, err := openVerifiedStores(context.Background(), options.Config, options.Role)
	if err != nil {
		return err
	}
	options.Queue = stores.queue
	options.RunMaintenance = func(ctx context.Context) { maintenance.Run(ctx, stores.queue, stores.history) }
	return nil
}
