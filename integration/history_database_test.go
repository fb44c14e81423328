package integration

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
	"workaholic/integration/postgrestest"
)

const (
	nonASCIIText         = "é ✓ 日本"
	historyRowCountQuery = "SELECT count(*) FROM workaholic_history"
)

// createDatabase creates a database that is named after its encoding, and returns its URL.
func createDatabase(postgres *harness.Postgres, encoding string) string {
	name := strings.ToLower(encoding)
	postgres.Query("CREATE DATABASE " + name + " TEMPLATE template0 ENCODING '" + encoding + "'")
	return strings.Replace(postgres.URL(), "/postgres?", "/"+name+"?", 1)
}

// assertDatabaseRejected asserts that check and each role exit with expectedError.
func assertDatabaseRejected(t *testing.T, p historyProject, expectedError string) {
	t.Helper()
	for _, command := range []string{"check", "up", "boss", "worker", "front"} {
		result := p.Run(command)
		require.Equal(t, 1, result.Code, command)
		assert.Contains(t, result.Stderr, expectedError, command)
		assert.NotContains(t, result.Stdout+result.Stderr, postgrestest.Password, command)
	}
}

func TestUnsupportedDatabaseEncodingIsRejected(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, nil)
	for _, encoding := range []string{"EUC_JP", "LATIN1"} {
		p.Configure(harness.Config{"history.postgres_url": createDatabase(postgres, encoding)})
		assertDatabaseRejected(t, p, "has the encoding "+encoding)
	}

	// A role that starts during an outage detects the encoding when it connects.
	postgres.Stop()
	up := p.StartUp()
	ticket := p.RunJob("echo", nonASCIIText).Ticket
	postgres.Start()
	up.WaitForOutput("has the encoding LATIN1")
	assert.Equal(t, "end", p.GetStatus(ticket))
}

func TestReadOnlySessionIsRejected(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, harness.Config{"history.postgres_url": postgres.URL() + "&default_transaction_read_only=on"})
	assertDatabaseRejected(t, p, "is read-only; turn default_transaction_read_only off")

	postgres.RestartAsStandby()
	p.Configure(harness.Config{"history.postgres_url": postgres.URL()})
	assertDatabaseRejected(t, p, "is a read-only standby")
}

func TestHistoryStoresUTF8RegardlessOfDefaultClientEncoding(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	urls := []string{createDatabase(postgres, "SQL_ASCII"), postgres.URL()}
	postgres.Query("ALTER DATABASE postgres SET client_encoding = 'LATIN1'")
	for _, url := range urls {
		p := newHistoryProject(t, postgres, harness.Config{"history.postgres_url": url})
		p.StartUp()
		ticket := p.RunJob("echo", nonASCIIText).Ticket
		p.waitForTicketExpiry()
		assert.Contains(t, p.Get("/work/output?ticket="+ticket).Body, nonASCIIText)
	}
	assert.Equal(t, nonASCIIText, postgres.Query("SET client_encoding = 'UTF8'; SELECT arguments[1] FROM workaholic_history"))
}

func TestCheckAttemptsHistoryWrite(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, nil)
	p.StartUp()
	postgres.WaitForQuery(historyRowCountQuery, "0")
	postgres.Query("CREATE USER guest PASSWORD '" + postgrestest.Password + "'; GRANT ALL ON workaholic_history TO guest")
	p.Configure(harness.Config{"history.postgres_url": strings.Replace(postgres.URL(), "workaholic:", "guest:", 1)})
	assert.Zero(t, p.Run("check").Code)

	for _, step := range []struct{ sql, expectedError string }{
		{"ALTER TABLE workaholic_history ENABLE ROW LEVEL SECURITY", "row-level security"},
		{"ALTER TABLE workaholic_history DROP COLUMN signal", `column "signal" does not exist`},
		{"REVOKE INSERT ON workaholic_history FROM guest", "grant it SELECT, INSERT, UPDATE and DELETE"},
	} {
		postgres.Query(step.sql)
		result := p.Run("check")
		assert.Equal(t, 1, result.Code, step.sql)
		assert.Contains(t, result.Stderr, step.expectedError)
	}
}

func TestRejectedHistoryRowsBlockNoOthersAndAreRetried(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, nil)
	up := p.StartUp()
	postgres.WaitForQuery(historyRowCountQuery, "0")
	postgres.Query(`
		ALTER TABLE workaholic_history ADD CONSTRAINT valid_argument CHECK (arguments[1] <> 'invalid');
		CREATE FUNCTION reject_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE insufficient_privilege; END';
		CREATE CONSTRAINT TRIGGER deferred_rejection AFTER INSERT ON workaholic_history INITIALLY DEFERRED
			FOR EACH ROW WHEN (NEW.arguments[1] = 'deferred') EXECUTE FUNCTION reject_row()`)

	// The rejected rows exceed the limit of one transaction, and the last one is rejected for another reason.
	jobs := slices.Repeat([]harness.Job{{Task: "echo", Argument: []string{"invalid"}}, {Task: "echo", Argument: []string{"valid"}}}, 40)
	tickets := p.SubmitBatch(jobs)
	postgres.WaitForQuery(historyRowCountQuery, "40")
	deferred := p.RunJob("echo", "deferred").Ticket
	postgres.WaitForQuery(buildHistoryQuery(p.RunJob("echo", "valid").Ticket, "status"), "end")
	up.WaitForOutput(deferred)
	assert.Contains(t, up.Output(), "valid_argument")
	assert.Equal(t, "invalid\n", p.Get("/work/output?ticket="+tickets[0]).Body)
	assert.Len(t, p.ListRecords("limit=100"), 82)

	postgres.Query("DROP TRIGGER deferred_rejection ON workaholic_history")
	postgres.WaitForQuery(buildHistoryQuery(deferred, "status"), "end")
	assert.Equal(t, 1, strings.Count(up.Output(), "ticket="+tickets[0]+" error="), "a retry is not logged")

	p.PostAction("delete", tickets[0]).RequireOK()
	up.Stop()
	postgres.Query("ALTER TABLE workaholic_history DROP CONSTRAINT valid_argument")
	p.StartUp()
	p.waitForTicketExpiry()
	assert.Equal(t, "81", postgres.Query(historyRowCountQuery))
}

func TestHistoryTableIsFoundAlongSearchPath(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, nil)
	up := p.StartUp()
	earlier := p.RunJob("echo").Ticket
	p.waitForTicketExpiry()
	up.Stop()

	postgres.Query("CREATE SCHEMA workaholic")
	assert.Zero(t, p.Run("check").Code)
	p.StartUp()
	later := p.RunJob("echo").Ticket
	p.waitForTicketExpiry()
	assert.Equal(t, []string{later, earlier}, getTicketIDs(p.ListRecords("")))
	assert.Equal(t, "public", postgres.Query("SELECT schemaname FROM pg_tables WHERE tablename = 'workaholic_history'"))
}

func TestUpgradeStepsRecoverHistoryOfRelease(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	p := newHistoryProject(t, postgres, nil)
	p.UseReleasedBinary()
	storeTicket := func(url string) string {
		p.Configure(harness.Config{"history.postgres_url": url})
		defer p.StartUp().Stop()
		ticket := p.RunJob("echo", nonASCIIText).Ticket
		harness.WaitUntil(t, "the format 1 ticket to expire", func() bool { return countKeys(p.redis, "#") == 0 })
		return ticket
	}
	convertTable := func(sourceURL string) {
		script := postgres.Dump("--encoding=LATIN1", "--clean", "--if-exists", "--table=workaholic_history", sourceURL)
		postgres.Restore(bytes.Replace(script, []byte("'LATIN1'"), []byte("'UTF8'"), 1))
	}
	latin1URL := createDatabase(postgres, "LATIN1")
	latin1Ticket := storeTicket(latin1URL)
	convertTable(latin1URL)
	postgres.Query("CREATE SCHEMA workaholic; ALTER DATABASE postgres SET client_encoding = 'LATIN1'")
	secondTableTicket := storeTicket(postgres.URL())
	convertTable(postgres.URL())

	p.UseCurrentBinary()
	p.StartUp()
	assert.Equal(t, "end", p.GetStatus(secondTableTicket), "the first table on the search path is used")
	postgres.Query("INSERT INTO workaholic_history SELECT * FROM public.workaholic_history ON CONFLICT DO NOTHING")
	for _, ticket := range []string{latin1Ticket, secondTableTicket} {
		assert.Equal(t, nonASCIIText+"\n", p.Get("/work/output?ticket="+ticket).Body)
	}
}
