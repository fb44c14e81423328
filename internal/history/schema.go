package history

import (
	"context"
	"embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

const (
	tableName = "workaholic_history"
	// schemaVersion is the number of files in schema/. N.sql migrates the table from version N-1 to N.
	schemaVersion = 2
	// versionCommentFormat stores the version in the table's comment, so that no second table is needed.
	versionCommentFormat = "Workaholic history, schema %d"
	// migrationLockTimeout limits the wait for the table lock, during which all other queries on the table block.
	// It exceeds the default deadlock_timeout of 1 s, after which PostgreSQL cancels a conflicting autovacuum.
	migrationLockTimeout = "2s"
)

//go:embed schema
var migrations embed.FS

// readCommitted lets a transaction see the writes of the previous owner of its advisory lock,
// regardless of the server's default isolation level.
var readCommitted = pgx.TxOptions{IsoLevel: pgx.ReadCommitted}

// readSchemaVersion returns the schema version of the first table named tableName on the search path,
// which is the one that all other statements resolve to, or 0 if there is none.
// It returns an error if the version is missing or greater than schemaVersion.
func readSchemaVersion(ctx context.Context, conn *pgx.Conn) (int, error) {
	var comment string
	// Unlike to_regclass, a catalog query sees a table that was created while its transaction waited.
	err := conn.QueryRow(ctx, `
		SELECT coalesce(obj_description(c.oid, 'pg_class'), '') FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relname = $1 AND n.nspname = ANY(current_schemas(false))
		ORDER BY array_position(current_schemas(false), n.nspname) LIMIT 1`, tableName).Scan(&comment)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("cannot read the version of the table %s: %w", tableName, err)
	}
	var version int
	if _, err := fmt.Sscanf(comment, versionCommentFormat, &version); err != nil || version < 1 {
		return 0, fmt.Errorf("the table %s lacks the comment that names its version; restore that, or rename the table", tableName)
	}
	if version > schemaVersion {
		return 0, fmt.Errorf("the table %s has schema %d, and this Workaholic supports up to schema %d; upgrade it", tableName, version, schemaVersion)
	}
	return version, nil
}

// migrateSchema creates the table or upgrades it to schemaVersion. The migration itself has no timeout:
// building an index takes time in proportion to the table's size, so a large table would fail on every attempt.
func migrateSchema(ctx context.Context, conn *pgx.Conn) error {
	readCtx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if version, err := readSchemaVersion(readCtx, conn); err != nil || version == schemaVersion {
		return err
	}
	return pgx.BeginTxFunc(ctx, conn, readCommitted, func(tx pgx.Tx) error { return applyPendingMigrations(ctx, tx) })
}

// applyPendingMigrations applies the migrations that the table lacks, in one process at a time.
func applyPendingMigrations(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, tableName); err != nil {
		return err
	}
	// Another process may have migrated the table while this one waited for the lock.
	currentVersion, err := readSchemaVersion(ctx, tx.Conn())
	if err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `SELECT set_config('lock_timeout', $1, true)`, migrationLockTimeout); err != nil {
		return err
	}
	for version := currentVersion + 1; version <= schemaVersion; version++ {
		if err := applyMigration(ctx, tx, version); err != nil {
			return fmt.Errorf("cannot migrate the table %s to schema %d: %w", tableName, version, err)
		}
	}
	return nil
}

// applyMigration runs the migration file of version, and records version in the table's comment.
func applyMigration(ctx context.Context, tx pgx.Tx, version int) error {
	statements, err := migrations.ReadFile(fmt.Sprintf("schema/%d.sql", version))
	if err != nil {
		return err
	}
	comment := fmt.Sprintf(versionCommentFormat, version)
	_, err = tx.Exec(ctx, fmt.Sprintf("%s COMMENT ON TABLE %s IS '%s'", statements, tableName, comment))
	return err
}
