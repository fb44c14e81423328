package history

import (
	"context"
	"maps"

	"github.com/jackc/pgx/v5"

	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

// rowsPerScan is the number of rows that a search may read for each of queue.ListParams.MaxScanCount.
const rowsPerScan = 5000

const fromSequenceRange = ` FROM ` + tableName + `
	WHERE environment = @environment AND sequence >= @minSequence AND sequence < @startSequence`

// queryScanBound returns the sequence at which a search over unindexed conditions has read the rows that
// params.MaxScanCount allows, or 0 if it can read them all. searchArgs are those of queryListEntries.
func (s *Store) queryScanBound(ctx context.Context, params queue.ListParams, searchArgs pgx.NamedArgs) (bound int64, err error) {
	if params.MaxScanCount == 0 || params.Reason == "" && len(params.ExcludedReasons) == 0 && params.Since == 0 && params.Until == 0 {
		return 0, nil
	}
	conditions, args := buildConditions(ticket.Filter{Partition: params.Partition, Labels: params.Labels})
	maps.Copy(args, searchArgs)
	args["maxRowCount"] = params.MaxScanCount * rowsPerScan

	// Each task and status is one index range. The ranges that exceed a page share maxRowCount.
	const selectRange = `SELECT sequence` + fromSequenceRange + ` AND task = t AND status = s ORDER BY sequence DESC LIMIT 1`
	query := `WITH large AS MATERIALIZED (
			SELECT t, s FROM unnest(@tasks::text[]) t, unnest(@statuses::text[]) s, LATERAL (` + selectRange + ` OFFSET @limit::bigint) probe
		) SELECT max((` + selectRange + ` OFFSET greatest(@limit::bigint, @maxRowCount::bigint / (SELECT count(*) FROM large)))) FROM large`
	if conditions != "" { // the indexes of partitions and labels span all tasks
		query = `SELECT sequence` + fromSequenceRange + conditions + ` ORDER BY sequence DESC LIMIT 1 OFFSET @maxRowCount`
	}
	err = s.pool.QueryRow(ctx, `SELECT coalesce((`+query+`), 0)`, args).Scan(&bound)
	return bound, err
}
