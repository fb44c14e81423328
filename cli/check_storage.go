package cli

import (
	"context"
	"fmt"
	"time"

	"workaholic/boss"
	"workaholic/internal/blobstore"
	"workaholic/internal/config"
	"workaholic/internal/queue"
	"workaholic/internal/worklist"
)

const blobStoreCheckTimeout = 10 * time.Second

// checkBlobStore verifies that the tasks have the store that they need, that it is accessible, and that it is the
// environment's store. The last needs Redis, and is omitted if that is not available. It writes nothing.
func checkBlobStore(ctx context.Context, cfg config.Config) error {
	if checkStateDir(cfg.StateDir) != nil { // that is reported, and the default store would repeat it
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, blobStoreCheckTimeout)
	defer cancel()
	if store := blobstore.Open(&cfg); store != nil {
		if err := store.Probe(ctx); err != nil {
			return fmt.Errorf("cannot use the blob store: %w", err)
		}
	} else if list, err := worklist.Load(cfg.Worklist); err == nil { // checkWorklist reports the error
		if err := worklist.RejectFiles(list); err != nil {
			return err
		}
	}
	if cfg.Redis.Private {
		if !boss.IsPrivateRedisRunning(&cfg) {
			return nil
		}
		boss.UsePrivateRedis(&cfg)
	}
	jobQueue := queue.New(cfg.Redis, cfg.Environment)
	defer jobQueue.Close()
	if jobQueue.VerifyServer() != nil {
		return nil // checkRedis reports the error
	}
	return blobstore.NewVerifier(&cfg, jobQueue, "").Check(ctx)
}
