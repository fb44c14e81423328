// Package postgrestest creates temporary PostgreSQL clusters for the tests and the benchmark.
package postgrestest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// Password is the password of a cluster's only user.
const Password = "elephant-never-forgets"

const (
	username = "workaholic"
	// nobodyID is the UID and GID of the user nobody.
	nobodyID = 65534
	// These names are relative to Cluster.dir.
	dataDirName      = "data"
	passwordFileName = "password"
)

// Cluster is a PostgreSQL data directory and the programs that operate on it.
type Cluster struct {
	binDir string
	dir    string
	owner  *syscall.Credential // set if the caller is root, because PostgreSQL does not run as root
}

// Create initializes a cluster in a subdirectory of parentDir, which must be accessible to all users.
func Create(parentDir string) (*Cluster, error) {
	initdbPath, err := findInitdb()
	if err != nil {
		return nil, err
	}
	c := &Cluster{binDir: filepath.Dir(initdbPath), dir: filepath.Join(parentDir, "postgres")}
	if err := os.Mkdir(c.dir, 0o755); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(c.dir, passwordFileName), []byte(Password), 0o644); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		c.owner = &syscall.Credential{Uid: nobodyID, Gid: nobodyID}
		if err := os.Chown(c.dir, nobodyID, nobodyID); err != nil {
			return nil, err
		}
	}
	initdb := c.newOwnerCommand("initdb", "--pgdata", dataDirName, "--username", username, "--pwfile", passwordFileName,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("cannot create a PostgreSQL cluster: %w\n%s", err, output)
	}
	return c, nil
}

// findInitdb searches PATH, then Debian's versioned directories.
func findInitdb() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.EvalSymlinks(path)
	}
	if paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(paths) > 0 {
		return paths[len(paths)-1], nil
	}
	return "", errors.New("cannot find PostgreSQL's initdb; install the server, or add its directory to PATH")
}

// newOwnerCommand returns a command that runs a PostgreSQL program as the cluster's owner, in a new process group.
func (c *Cluster) newOwnerCommand(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.binDir, program), args...)
	cmd.Dir = c.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: c.owner}
	return cmd
}

// NewServerCommand returns a command that serves the cluster on 127.0.0.1:port, with additional flags.
func (c *Cluster) NewServerCommand(port int, flags ...string) *exec.Cmd {
	args := []string{"-D", dataDirName, "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", ""}
	return c.newOwnerCommand("postgres", append(args, flags...)...)
}

// NewClientCommand returns a psql command that connects to port and prints rows without headers or alignment.
func (c *Cluster) NewClientCommand(port int, flags ...string) *exec.Cmd {
	args := []string{"--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--dbname", FormatURL(port)}
	return exec.Command(filepath.Join(c.binDir, "psql"), append(args, flags...)...)
}

// FormatURL returns the connection URL of the server on port. It contains Password.
func FormatURL(port int) string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/postgres?sslmode=disable", username, Password, port)
}
