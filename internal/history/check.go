package history

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"workaholic/internal/config"
)

var errUnsupportedEncoding = errors.New("it cannot store all Unicode text")

// ClassifyError returns a key that distinguishes the causes of a Store's errors, so that an outage does not
// hide a later cause in the log. The key is empty for a connection error.
func ClassifyError(err error) string {
	if errors.Is(err, errUnsupportedEncoding) {
		return "encoding"
	}
	if pgErr, isFromServer := errors.AsType[*pgconn.PgError](err); isFromServer {
		return pgErr.Code
	}
	return ""
}

// Check verifies the connection, the encoding, the schema version, the user's privileges and that a write succeeds.
// It commits nothing. It returns nil if history is not configured.
func Check(ctx context.Context, cfg config.History) error {
	if cfg.URL == "" {
		return nil
	}
	poolConfig, err := parseURL(cfg.URL)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, poolConfig.ConnConfig)
	if err != nil {
		attemptErrors := strings.Split(err.Error(), "\n\t") // pgx prints one line per connection attempt
		return fmt.Errorf("cannot reach PostgreSQL: %s; check history.postgres_url", attemptErrors[len(attemptErrors)-1])
	}
	defer conn.Close(ctx)
	if err := verifySession(ctx, conn); err != nil {
		return err
	}
	version, err := readSchemaVersion(ctx, conn)
	if err != nil {
		return err
	}
	if err := checkPrivileges(ctx, conn, version); err != nil {
		return err
	}
	if version > 0 && version < schemaVersion {
		return nil // a write needs the migration, whose table lock would block the running roles
	}
	if err := checkWrite(ctx, conn, version); err != nil {
		return fmt.Errorf("cannot write the table %s: %w; correct that in the database, or change history.postgres_url", tableName, err)
	}
	return nil
}

// VerifyDatabase returns an error if the database has an unsupported encoding or the session is read-only.
// It returns nil if PostgreSQL does not respond within connectTimeout, so that a role starts during an outage.
func (s *Store) VerifyDatabase(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return nil // the pruner retries, and logs the error
	}
	defer conn.Close(ctx)
	return verifySession(ctx, conn)
}

// verifySession rejects an unsupported encoding and a read-only session. It leaves a connection error to the next query.
func verifySession(ctx context.Context, conn *pgx.Conn) error {
	if err := requireUnicodeEncoding(conn); err != nil {
		return err
	}
	if err := pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn.PgConn()); !errors.Is(err, pgconn.ErrReadOnlyConnection) {
		return nil
	}
	if conn.PgConn().ParameterStatus("in_hot_standby") == "on" {
		return errors.New("the server in history.postgres_url is a read-only standby; name the primary, or list all hosts and add target_session_attrs=read-write")
	}
	return errors.New("the session of history.postgres_url is read-only; turn default_transaction_read_only off for its user and database, or name the primary")
}

// requireUnicodeEncoding rejects a database that cannot store every character.
// SQL_ASCII can, because it stores the client's UTF-8 without conversion.
func requireUnicodeEncoding(conn *pgx.Conn) error {
	encoding := conn.PgConn().ParameterStatus("server_encoding")
	if encoding == "UTF8" || encoding == "SQL_ASCII" {
		return nil
	}
	return fmt.Errorf("the database %q in history.postgres_url has the encoding %s: %w; use a database created with ENCODING 'UTF8' (docs/history.md shows how to move existing rows)",
		conn.Config().Database, encoding, errUnsupportedEncoding)
}

// checkWrite creates the table if version is 0, runs the writer's statements with no rows, and rolls back.
// It detects what privileges do not show, such as row-level security or a missing column.
func checkWrite(ctx context.Context, conn *pgx.Conn, version int) error {
	tx, err := conn.BeginTx(ctx, readCommitted)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(ctx) }()
	if version == 0 {
		if err := applyPendingMigrations(ctx, tx); err != nil {
			return err
		}
	}
	const unusedEnvironment = "" // no writer competes for its lock
	if _, err := tryAcquireWriteLock(ctx, tx, unusedEnvironment); err != nil {
		return err
	}
	return replaceRows(ctx, tx, unusedEnvironment, nil)
}

// checkPrivileges verifies that the user can modify the table, and create it or migrate it from version if necessary.
func checkPrivileges(ctx context.Context, conn *pgx.Conn, version int) error {
	if version == 0 {
		result := conn.QueryRow(ctx, `SELECT coalesce(has_schema_privilege(current_schema(), $1), false)`, "CREATE")
		return requirePrivilege(result, "create", "CREATE on its schema")
	}
	if version < schemaVersion {
		result := conn.QueryRow(ctx, `SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = $1::text::regclass`, tableName)
		if err := requirePrivilege(result, "migrate", "the role that owns the table"); err != nil {
			return err
		}
	}
	result := conn.QueryRow(ctx, `SELECT bool_and(has_table_privilege('`+tableName+`', p)) FROM unnest($1::text[]) p`,
		[]string{"SELECT", "INSERT", "UPDATE", "DELETE"})
	return requirePrivilege(result, "change", "SELECT, INSERT, UPDATE and DELETE")
}

// requirePrivilege scans the boolean result of a privilege query. If it is false, the returned error
// names the denied action and the privileges to grant.
func requirePrivilege(result pgx.Row, action, privileges string) error {
	var granted bool
	if err := result.Scan(&granted); err != nil {
		return fmt.Errorf("cannot read PostgreSQL's privileges: %w", err)
	}
	if !granted {
		return fmt.Errorf("the user in history.postgres_url may not %s the table %s; grant it %s", action, tableName, privileges)
	}
	return nil
}
