package history

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"workaholic/internal/ticket"
)

// maxRejectionCount limits the rejections in one transaction. Each costs several round trips,
// and the transaction must commit within writeTimeout.
const maxRejectionCount = 32

// serverErrorClasses are the SQLSTATE classes that describe the server's state and not a row: transaction rollback,
// insufficient resources, object not in prerequisite state, and system error.
var serverErrorClasses = []string{"40", "53", "55", "58"}

// WriteResult is the outcome of Store.Write. Its slices keep the order of the changes.
type WriteResult struct {
	Stored   []ticket.Change
	Rejected []Rejection
	// Truncated means that the changes after the last rejection were not attempted.
	Truncated bool
}

// Rejection is a change that PostgreSQL rejected, for example by a user's constraint, index or trigger.
type Rejection struct {
	ticket.Change
	Cause error
}

// batchWriter applies the changes of one transaction, and isolates the rejected ones by bisection.
type batchWriter struct {
	environment string
	result      WriteResult
}

// applyChanges adds the outcome of changes to w.result. It returns an error only if the failure is not specific to a row.
func (w *batchWriter) applyChanges(ctx context.Context, tx pgx.Tx, changes []ticket.Change) error {
	if len(w.result.Rejected) == maxRejectionCount {
		w.result.Truncated = true
		return nil
	}
	cause := w.replaceRowsInSavepoint(ctx, tx, changes)
	if cause == nil {
		w.result.Stored = append(w.result.Stored, changes...)
		return nil
	}
	// If the statements also fail with no rows, the cause is the table, the session or a privilege.
	if !mayBeRowError(cause) || w.replaceRowsInSavepoint(ctx, tx, nil) != nil {
		return cause
	}
	if len(changes) == 1 {
		w.result.Rejected = append(w.result.Rejected, Rejection{Change: changes[0], Cause: cause})
		return nil
	}
	middle := len(changes) / 2
	if err := w.applyChanges(ctx, tx, changes[:middle]); err != nil {
		return err
	}
	return w.applyChanges(ctx, tx, changes[middle:])
}

// replaceRowsInSavepoint calls replaceRows, and leaves tx usable if PostgreSQL rejects a statement.
func (w *batchWriter) replaceRowsInSavepoint(ctx context.Context, tx pgx.Tx, changes []ticket.Change) error {
	return pgx.BeginFunc(ctx, tx, func(savepoint pgx.Tx) error {
		if err := replaceRows(ctx, savepoint, w.environment, changes); err != nil {
			return err
		}
		// A deferred constraint would otherwise fail the commit of all rows.
		_, err := savepoint.Exec(ctx, `SET CONSTRAINTS ALL IMMEDIATE`)
		return err
	})
}

// mayBeRowError reports whether a row's values can cause err. A trigger can raise any SQLSTATE.
func mayBeRowError(err error) bool {
	pgErr, isFromServer := errors.AsType[*pgconn.PgError](err)
	return isFromServer && !slices.ContainsFunc(serverErrorClasses, func(class string) bool { return strings.HasPrefix(pgErr.Code, class) })
}
