package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/apierror"
	"workaholic/internal/retry"
)

// bossPollInterval is the delay between the checks for live format 1 bosses.
const bossPollInterval = 100 * time.Millisecond

var errMigrating = apierror.New(apierror.NotReady, "the data in Redis is being migrated to format %d; try again shortly", storageFormat)

// GetMigrationError returns the reason why WaitForServer is waiting for the migration from format 1, or nil if it is not.
func (q *Queue) GetMigrationError() error {
	if err := q.migrationError.Load(); err != nil {
		return *err
	}
	return nil
}

// migrateStorage runs the steps of migrate.lua until the data has the current format. Other processes may run them
// concurrently. If ctx is done first, the error has the code apierror.NotReady, unless the migration has not begun.
func (q *Queue) migrateStorage(ctx context.Context) error {
	defer q.migrationError.Store(nil)
	startedAt := time.Now()
	var pendingErr error
	for {
		// No retries: an outage must restart the time for which the bosses have been observed.
		reply, err := redis.Strings(q.pool.ExecuteOnce(q.newScriptCall("migrate", storageFormat, time.Since(startedAt).Milliseconds())))
		if err != nil {
			return err
		}
		previousErr := pendingErr
		switch state, bosses := reply[0], reply[1:]; state {
		case "done":
			if previousErr != nil {
				slog.Info("migrated the data in Redis", "format", storageFormat)
			}
			return nil
		case "blocked":
			pendingErr = newLiveBossError(bosses)
			if previousErr == nil || previousErr.Error() != pendingErr.Error() {
				slog.Warn("waiting for the bosses of the previous version to stop", "error", pendingErr)
			}
			q.migrationError.Store(new(pendingErr))
			retry.Sleep(ctx, bossPollInterval)
		default:
			pendingErr = errMigrating
			if !errors.Is(previousErr, errMigrating) {
				slog.Info("migrating the data in Redis", "format", storageFormat)
			}
			q.migrationError.Store(new(pendingErr))
		}
		if ctx.Err() != nil {
			return pendingErr
		}
	}
}

func newLiveBossError(bosses []string) error {
	return fmt.Errorf("cannot migrate the data in Redis to format %d while a boss of the previous version is running; stop %s",
		storageFormat, strings.Join(bosses, ", "))
}
