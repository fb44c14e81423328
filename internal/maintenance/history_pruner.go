package maintenance

import (
	"context"
	"time"

	"workaholic/internal/history"
	"workaholic/internal/logging"
	"workaholic/internal/retry"
)

const (
	// pruneBatchSize is the maximum number of rows that one statement deletes.
	pruneBatchSize = 1000

	// prunesPerRetention is the number of runs per retention period, within the bounds below.
	prunesPerRetention = 10

	minPruneInterval      = time.Second
	maxPruneInterval      = time.Hour
	maxPruneRetryInterval = 10 * time.Second
)

// historyPruner creates the history table at startup, and then periodically deletes the rows
// that are older than the store's retention period.
type historyPruner struct {
	store *history.Store
}

// run prunes until ctx is done. If retention is unlimited, it returns as soon as the table exists.
func (p historyPruner) run(ctx context.Context) {
	failures := logging.FailureLogger{Operation: "maintain the history table", ClassifyError: history.ClassifyError}
	interval := min(max(p.store.Retention/prunesPerRetention, minPruneInterval), maxPruneInterval)

	for {
		err := p.runOnce(ctx)
		if ctx.Err() != nil {
			return
		}
		failures.Record(err)

		delay := interval
		if err != nil {
			delay = min(interval, maxPruneRetryInterval)
		} else if p.store.Retention == 0 {
			return
		}
		if !retry.Sleep(ctx, delay) {
			return
		}
	}
}

// runOnce ensures that the table exists, and deletes all expired rows in batches.
func (p historyPruner) runOnce(ctx context.Context) error {
	if err := p.store.EnsureSchema(ctx); err != nil {
		return err
	}
	if p.store.Retention <= 0 {
		return nil
	}
	for {
		deletedCount, err := p.store.Prune(ctx, pruneBatchSize)
		if err != nil || deletedCount < pruneBatchSize {
			return err
		}
	}
}
