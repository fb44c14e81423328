package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// Path returns the absolute path of a file in the project directory.
func (p *Project) Path(name string) string { return filepath.Join(p.Dir, name) }

// ReadFile returns the content of a project file, or "" if it does not exist.
func (p *Project) ReadFile(name string) string { return readFileOrEmpty(p.Path(name)) }

// WriteFile writes a project file in place, creating its parent directories.
func (p *Project) WriteFile(name, content string) {
	p.t.Helper()
	require.NoError(p.t, os.MkdirAll(filepath.Dir(p.Path(name)), 0o755))
	require.NoError(p.t, os.WriteFile(p.Path(name), []byte(content), 0o644))
}

// ReplaceFile replaces a project file atomically by rename, as many editors do.
func (p *Project) ReplaceFile(name, content string) {
	p.t.Helper()
	p.WriteFile(name+".new", content)
	require.NoError(p.t, os.Rename(p.Path(name+".new"), p.Path(name)))
}

// WriteExecutable writes an executable project file. A subprocess writes it, because a child forked concurrently
// by another test could inherit the descriptor, and executing the file would then fail with ETXTBSY.
func (p *Project) WriteExecutable(name, content string) {
	p.t.Helper()
	install := exec.Command("sh", "-c", `mkdir -p "${0%/*}" && cat >"$0" && chmod 755 "$0"`, p.Path(name))
	install.Stdin = strings.NewReader(content)
	require.NoError(p.t, install.Run())
}

// WriteScript writes an executable sh script.
func (p *Project) WriteScript(name, body string) {
	p.t.Helper()
	p.WriteExecutable(name, "#!/bin/sh\n"+body+"\n")
}
