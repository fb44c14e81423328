package harness

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"workaholic/integration/postgrestest"
)

// Postgres is a real server on loopback. Its data survives Stop.
type Postgres struct {
	*Process

	t         testing.TB
	port      int
	directory string
	cluster   *postgrestest.Cluster
}

// NewPostgres reserves a port and creates an empty database, but does not start the server.
func NewPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := &Postgres{t: t, port: ReservePort(t), directory: createTestDirectory(t)}
	var err error
	p.cluster, err = postgrestest.Create(p.directory)
	require.NoError(t, err)
	return p
}

// StartPostgres creates a server with NewPostgres and starts it.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := NewPostgres(t)
	p.Start()
	return p
}

// URL returns a value for history.postgres_url. It contains postgrestest.Password.
func (p *Postgres) URL() string { return postgrestest.FormatURL(p.port) }

// Start starts or restarts the server and waits until it accepts queries.
func (p *Postgres) Start() {
	p.t.Helper()
	process := startProcess(p.t, p.cluster.NewServerCommand(p.port, "-c", "fsync=off", "-c", "shared_buffers=16MB"), p.directory)
	p.t.Cleanup(func() { // SIGKILL would leak the server's shared memory
		_ = process.cmd.Process.Signal(syscall.SIGQUIT)
		<-process.exited
	})
	p.Process = process
	p.WaitUntil("PostgreSQL to accept queries", func() bool { return p.newPsqlCommand("SELECT 1").Run() == nil })
}

// Stop shuts the server down immediately, aborting every connection as a crash does.
func (p *Postgres) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGQUIT)
	p.Wait()
}

func (p *Postgres) newPsqlCommand(sql string) *exec.Cmd {
	return p.cluster.NewClientCommand(p.port, "--command", sql)
}

// Query runs sql, which must succeed. It returns one line per row, with | between the columns.
func (p *Postgres) Query(sql string) string {
	p.t.Helper()
	output, err := p.newPsqlCommand(sql).CombinedOutput()
	require.NoError(p.t, err, "%s", output)
	return strings.TrimSuffix(string(output), "\n")
}

// WaitForQuery waits until sql returns expected. It retries after errors, such as a table that does not exist yet.
func (p *Postgres) WaitForQuery(sql, expected string) {
	p.t.Helper()
	WaitForValue(p.t, strconv.Quote(sql), expected, func() string {
		output, _ := p.newPsqlCommand(sql).CombinedOutput()
		return strings.TrimSuffix(string(output), "\n")
	})
}

// BeginTransaction runs sql in a transaction that stays open, and keeps its locks, until release is called.
func (p *Postgres) BeginTransaction(sql string) (release func()) {
	p.t.Helper()
	cmd := p.cluster.NewClientCommand(p.port)
	cmd.Dir = p.directory
	input, err := cmd.StdinPipe()
	require.NoError(p.t, err)
	session := startProcess(p.t, cmd, p.directory)
	_, err = input.Write([]byte("BEGIN; " + sql + "; SELECT 'executed';\n"))
	require.NoError(p.t, err)
	session.WaitForOutput("executed")
	return func() {
		_ = input.Close()
		session.Wait()
	}
}
