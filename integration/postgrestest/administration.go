package postgrestest

import (
	"os"
	"os/exec"
	"path/filepath"
)

// EnableStandbyMode makes the server start as a read-only standby.
func (c *Cluster) EnableStandbyMode() error {
	return os.WriteFile(filepath.Join(c.dir, dataDirName, "standby.signal"), nil, 0o644)
}

// NewDumpCommand returns a pg_dump command with args.
func (c *Cluster) NewDumpCommand(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(c.binDir, "pg_dump"), args...)
}
