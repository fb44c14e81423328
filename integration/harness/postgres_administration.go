package harness

import (
	"bytes"

	"github.com/stretchr/testify/require"
)

// RestartAsStandby restarts the server as a read-only standby that has no primary.
func (p *Postgres) RestartAsStandby() {
	p.t.Helper()
	p.Stop()
	require.NoError(p.t, p.cluster.EnableStandbyMode())
	p.Start()
}

// Dump runs pg_dump with args, and returns its SQL script.
func (p *Postgres) Dump(args ...string) []byte {
	p.t.Helper()
	script, err := p.cluster.NewDumpCommand(args...).Output()
	require.NoError(p.t, err)
	return script
}

// Restore runs a script from Dump in the database of URL.
func (p *Postgres) Restore(script []byte) {
	p.t.Helper()
	cmd := p.cluster.NewClientCommand(p.port, "--set", "ON_ERROR_STOP=1")
	cmd.Stdin = bytes.NewReader(script)
	output, err := cmd.CombinedOutput()
	require.NoError(p.t, err, "%s", output)
}
