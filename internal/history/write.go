package history

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"workaholic/internal/ticket"
)

// Write applies the changes that fetchChanges returns in one transaction, and returns the result after the commit.
// A change that PostgreSQL rejects does not affect the others. The result is empty if another process is writing.
//
// An environment has one writer at a time, and fetchChanges is called only while the write lock is held.
// A slow writer therefore cannot restore a deleted ticket, or an earlier generation of a retried one.
func (s *Store) Write(ctx context.Context, fetchChanges func() ([]ticket.Change, error)) (WriteResult, error) {
	batch := batchWriter{environment: s.environment}
	err := s.runWithTimeout(ctx, writeTimeout, func(ctx context.Context) error {
		return pgx.BeginTxFunc(ctx, s.pool, readCommitted, func(tx pgx.Tx) error {
			acquired, err := tryAcquireWriteLock(ctx, tx, s.environment)
			if err != nil || !acquired {
				return err
			}
			changes, err := fetchChanges()
			if err != nil || len(changes) == 0 {
				return err
			}
			return batch.applyChanges(ctx, tx, changes)
		})
	})
	if err != nil {
		return WriteResult{}, err
	}
	return batch.result, nil
}

// tryAcquireWriteLock tries to take the environment's advisory lock, and configures tx in the same round trip.
// The idle timeout releases the lock of a writer that has lost its connection.
func tryAcquireWriteLock(ctx context.Context, tx pgx.Tx, environment string) (acquired bool, err error) {
	err = tx.QueryRow(ctx, `
		SELECT pg_try_advisory_xact_lock(hashtextextended($1, 0)),
			set_config('idle_in_transaction_session_timeout', '30s', true),
			set_config('enable_seqscan', 'off', true),
			set_config('jit', 'off', true)`,
		tableName+" "+environment).Scan(&acquired, nil, nil, nil)
	return acquired, err
}

// replaceRows deletes the rows of all changed tickets, then inserts those that still exist.
// DELETE and COPY are cheaper than an upsert, and equally idempotent.
func replaceRows(ctx context.Context, tx pgx.Tx, environment string, changes []ticket.Change) error {
	ids := make([][16]byte, len(changes))
	finished := make([]ticket.ArchivedTicket, 0, len(changes))
	for i, change := range changes {
		ids[i] = change.ID
		if change.Record != nil {
			finished = append(finished, change.ArchivedTicket)
		}
	}
	if _, err := tx.Exec(ctx, `DELETE FROM `+tableName+` WHERE `+primaryKeyFilter, environment, ids); err != nil {
		return err
	}

	names := append(getColumnNames(new(row).bindAllColumns()), "environment")
	values := make([]any, len(names))
	values[len(values)-1] = environment
	source := pgx.CopyFromSlice(len(finished), func(rowIndex int) ([]any, error) {
		for i, column := range newRow(finished[rowIndex]).bindAllColumns() {
			values[i] = column.value
		}
		return values, nil
	})
	_, err := tx.CopyFrom(ctx, pgx.Identifier{tableName}, names, source)
	return err
}

// Prune deletes up to limit rows that finished more than s.Retention ago, and returns their number.
func (s *Store) Prune(ctx context.Context, limit int) (deletedCount int, err error) {
	err = s.runWithTimeout(ctx, writeTimeout, func(ctx context.Context) error {
		tasks, err := s.queryTaskNames(ctx)
		if err != nil {
			return err
		}
		// A sequence is the enqueue time in microseconds, so the index on it finds the expired rows.
		cutoff := time.Now().Add(-s.Retention)
		result, err := s.pool.Exec(ctx, `
			DELETE FROM `+tableName+` WHERE ctid = ANY(ARRAY(
				SELECT expired.ctid FROM unnest($2::text[]) t, unnest($3::text[]) s, LATERAL (
					SELECT ctid FROM `+tableName+`
					WHERE environment = $1 AND task = t AND status = s AND sequence < $4 AND finished_at < $5
					ORDER BY sequence LIMIT $6 FOR UPDATE SKIP LOCKED
				) expired LIMIT $6))`,
			s.environment, tasks, finishedStatuses, cutoff.UnixMicro(), cutoff, limit)
		deletedCount = int(result.RowsAffected())
		return err
	})
	return deletedCount, err
}
