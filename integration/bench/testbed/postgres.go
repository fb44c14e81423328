package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"workaholic/integration/postgrestest"
)

// Postgres is a running PostgreSQL server.
type Postgres struct {
	URL string

	cluster *postgrestest.Cluster
	port    int
}

// StartPostgres starts an empty server with default settings, including fsync.
// Call it before Start, so that the server is stopped after the target.
func (tb *Testbed) StartPostgres() (*Postgres, error) {
	postgres, server, err := tb.startPostgresServer()
	if server != nil {
		tb.processes = append(tb.processes, server)
	}
	return postgres, err
}

// startPostgresServer starts an empty server with flags, and waits until it accepts queries.
// The caller must stop a non-nil process, even after an error.
func (tb *Testbed) startPostgresServer(flags ...string) (*Postgres, *process, error) {
	ports, err := findFreePorts(1)
	if err != nil {
		return nil, nil, err
	}
	if err := os.Chmod(tb.dir, 0o711); err != nil { // the server may run as another user
		return nil, nil, err
	}
	cluster, err := postgrestest.Create(tb.dir)
	if err != nil {
		return nil, nil, err
	}
	postgres := &Postgres{URL: postgrestest.FormatURL(ports[0]), cluster: cluster, port: ports[0]}
	serverCmd := cluster.NewServerCommand(postgres.port, flags...)
	server, err := tb.startProcess("postgres", serverCmd.Args, func(cmd *exec.Cmd) {
		cmd.Dir = serverCmd.Dir
		cmd.SysProcAttr = serverCmd.SysProcAttr
	})
	if err != nil {
		return nil, nil, err
	}
	return postgres, server, tb.WaitUntil("PostgreSQL to accept queries", 20*time.Millisecond, func() (bool, error) {
		_, err := postgres.QueryInt("SELECT 1")
		return err == nil, nil
	})
}

// QueryInt runs a query whose result is one integer.
func (p *Postgres) QueryInt(sql string) (int, error) {
	output, err := p.cluster.NewClientCommand(p.port, "--command", sql).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("cannot query PostgreSQL: %w: %s", err, output)
	}
	return strconv.Atoi(strings.TrimSpace(string(output)))
}
