// Package history stores finished tickets in PostgreSQL, and reads them from there after their TTL.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"workaholic/internal/config"
)

const (
	connectTimeout = 3 * time.Second
	readTimeout    = 5 * time.Second
	writeTimeout   = time.Minute
)

// Store reads and writes the history rows of one environment. It is safe for concurrent use.
type Store struct {
	// Retention is the age at which Prune deletes a row. Zero means that rows never expire.
	Retention time.Duration

	pool        *pgxpool.Pool
	environment string
}

// Open returns the store that cfg describes, or nil if history is not configured. It does not connect.
func Open(cfg *config.Config) (*Store, error) {
	if cfg.History.URL == "" {
		return nil, nil
	}
	poolConfig, err := parseURL(cfg.History.URL)
	if err != nil {
		return nil, err
	}
	poolConfig.AfterConnect = prepareConnection
	pool, err := pgxpool.NewWithConfig(context.Background(), poolConfig)
	if err != nil {
		return nil, fmt.Errorf("cannot use history.postgres_url: %w", err)
	}
	return &Store{Retention: cfg.History.Retention, pool: pool, environment: cfg.Environment}, nil
}

// prepareConnection runs on every new connection, because PostgreSQL may have been unavailable at startup.
func prepareConnection(ctx context.Context, conn *pgx.Conn) error {
	if err := requireUnicodeEncoding(conn); err != nil {
		return err
	}
	return migrateSchema(ctx, conn)
}

func parseURL(url string) (*pgxpool.Config, error) {
	poolConfig, err := pgxpool.ParseConfig(url)
	if err != nil {
		// err is not wrapped because it quotes the URL, which may contain a password.
		return nil, errors.New("cannot use history.postgres_url; check its port, its parameters and the files that they name, and percent-encode punctuation in the password")
	}
	connConfig := poolConfig.ConnConfig
	connConfig.ConnectTimeout = cmp.Or(connConfig.ConnectTimeout, connectTimeout)
	connConfig.RuntimeParams["application_name"] = cmp.Or(connConfig.RuntimeParams["application_name"], "workaholic")
	// pgx does not convert text, so this overrides any default of the database or the user.
	connConfig.RuntimeParams["client_encoding"] = "UTF8"
	// A prepared statement would keep the query plan that was chosen while the table was empty.
	connConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	return poolConfig, nil
}

// EnsureSchema opens a connection, which creates or migrates the table if necessary.
func (s *Store) EnsureSchema(ctx context.Context) error {
	return s.runWithTimeout(ctx, writeTimeout, s.pool.Ping)
}

// runWithTimeout calls fn with a deadline. After a failure it resets the pool, because the other
// connections may be broken too and new connections verify the schema again.
func (s *Store) runWithTimeout(ctx context.Context, timeout time.Duration, fn func(context.Context) error) error {
	timeoutCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := fn(timeoutCtx)
	if err != nil && ctx.Err() == nil {
		s.pool.Reset()
	}
	return err
}
