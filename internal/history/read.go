package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"workaholic/internal/queue"
	"workaholic/internal/ticket"
)

// primaryKeyFilter selects the rows of environment $1 and tickets $2. IS NOT DISTINCT FROM cannot use
// an index: with =, the planner would scan all rows of the environment until the table is first analyzed.
const primaryKeyFilter = `environment IS NOT DISTINCT FROM $1 AND ticket = ANY($2)`

var finishedStatuses = []string{string(ticket.Ended), string(ticket.Errored)}

// listEntry identifies a row and its position in a list.
type listEntry struct {
	Ticket   uuid.UUID
	Sequence int64
}

// queryStatus returns a ticket's status and task. Both are empty if the ticket has no row.
func (s *Store) queryStatus(ctx context.Context, id uuid.UUID) (status ticket.Status, task string, err error) {
	result := s.pool.QueryRow(ctx, `SELECT status, task FROM `+tableName+` WHERE `+primaryKeyFilter, s.environment, [][16]byte{id})
	err = result.Scan(&status, &task)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", "", nil
	}
	return status, task, err
}

// forEachRow calls visit with the row of each ticket in ids, newest first, until visit returns false
// or an error. It reads only the columns that bindColumns returns.
func (s *Store) forEachRow(ctx context.Context, ids []uuid.UUID, bindColumns func(*row) []column, visit func(*row) (bool, error)) error {
	names := strings.Join(getColumnNames(bindColumns(new(row))), ", ")
	rows, err := s.pool.Query(ctx, `SELECT `+names+` FROM `+tableName+` WHERE `+primaryKeyFilter+` ORDER BY sequence DESC`, s.environment, ids)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var r row
		var pointers []any
		for _, column := range bindColumns(&r) {
			pointers = append(pointers, column.pointer)
		}
		if err := rows.Scan(pointers...); err != nil {
			return err
		}
		if shouldContinue, err := visit(&r); err != nil || !shouldContinue {
			return err
		}
	}
	return rows.Err()
}

// queryTaskNames returns every task that has a row, with one index lookup per task.
func (s *Store) queryTaskNames(ctx context.Context) ([]string, error) {
	// CollectRows returns the error of Query.
	rows, _ := s.pool.Query(ctx, `
		WITH RECURSIVE names(name) AS (
			(SELECT task FROM `+tableName+` WHERE environment = $1 ORDER BY task LIMIT 1)
			UNION ALL
			SELECT (SELECT task FROM `+tableName+` WHERE environment = $1 AND task > name ORDER BY task LIMIT 1)
			FROM names WHERE name IS NOT NULL
		) SELECT name FROM names WHERE name IS NOT NULL`, s.environment)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// queryListEntries returns the newest rows that match params and have a sequence of at least minSequence.
// It returns up to params.Limit+1 entries, so that the caller can detect a further page, and the
// lowest sequence that it searched, which exceeds minSequence if params.MaxScanCount ended the search.
func (s *Store) queryListEntries(ctx context.Context, params queue.ListParams, minSequence int64) ([]listEntry, int64, error) {
	tasks, err := s.queryTaskNames(ctx)
	if err != nil {
		return nil, 0, err
	}
	statuses := finishedStatuses
	if params.Status != "" {
		statuses = []string{string(params.Status)}
	}
	searchArgs := pgx.NamedArgs{
		"environment": s.environment, "tasks": params.SelectTasks(tasks), "statuses": statuses,
		"startSequence": params.GetStartSequence(), "limit": params.Limit + 1,
	}
	sinceSequence := int64(params.Since) * queue.SequencesPerMilli
	searchArgs["minSequence"] = max(minSequence, sinceSequence)
	scanBound, err := s.queryScanBound(ctx, params, searchArgs)
	if err != nil {
		return nil, 0, err
	}
	minSequence = max(minSequence, scanBound)
	searchArgs["minSequence"] = max(minSequence, sinceSequence)
	conditions, args := buildConditions(params.Filter)
	maps.Copy(args, searchArgs)
	selectNewest := `SELECT ticket, sequence` + fromSequenceRange + conditions
	const order = ` ORDER BY sequence DESC LIMIT @limit`
	query := `SELECT newest.* FROM unnest(@tasks::text[]) t, unnest(@statuses::text[]) s,
		LATERAL (` + selectNewest + ` AND task = t AND status = s` + order + `) newest` + order
	if params.Partition != "" || len(params.Labels) > 0 { // their indexes span all tasks
		query = selectNewest + ` AND task = ANY(@tasks) AND status = ANY(@statuses)` + order
	}
	rows, _ := s.pool.Query(ctx, query, args) // CollectRows returns its error
	entries, err := pgx.CollectRows(rows, pgx.RowToStructByPos[listEntry])
	return entries, minSequence, err
}

// buildConditions returns the SQL for the conditions of filter other than its task and status, each with a leading AND.
func buildConditions(filter ticket.Filter) (conditions string, args pgx.NamedArgs) {
	args = pgx.NamedArgs{}
	addCondition := func(isSet bool, comparison string, value any) {
		if isSet {
			name := "condition" + strconv.Itoa(len(args))
			conditions += " AND " + fmt.Sprintf(comparison, "@"+name)
			args[name] = value
		}
	}
	addCondition(filter.Reason != "", "reason = %s", filter.Reason)
	addCondition(len(filter.ExcludedReasons) > 0, "coalesce(reason, '') <> ALL(%s::text[])", filter.ExcludedReasons)
	addCondition(filter.Partition != "", "partition = %s", filter.Partition)
	addCondition(filter.Since != 0, "created_at >= %s", filter.Since.Time())
	addCondition(filter.Until != 0, "created_at < %s", filter.Until.Time())
	for _, pair := range filter.Labels {
		label, _ := encodeCollection(ticket.ParseLabels([]string{pair}), 1)
		addCondition(true, "labels @> %s::jsonb", string(label))
	}
	return conditions, args
}
