package integration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestContainerEngineErrorsAreMarkedAndExplained(t *testing.T) {
	t.Parallel()
	binDirectory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(binDirectory, "podman"), []byte(`#!/bin/sh
	  case $* in
	  create*verbose-image*) seq 10000 >&2; exit 125;;
	  start*) echo 'ERROR (catatonit:2): failed to exec pid1: No such file or directory' >&2; exit 1;;
	  esac`), 0o700))
	p := harness.New(t, harness.Setup{
		Env: []string{"PATH=" + binDirectory + ":" + os.Getenv("PATH")},
		Worklist: `{
		  "verbose":    {"execFile": "true", "container": {"image": "verbose-image"}},
		  "whitespace": {"execFile": "echo hello", "lingerSeconds": 0, "container": {"image": "any"}},
		  "missing":    {"execFile": "missing", "lingerSeconds": 0, "container": {"image": "any"}}
		}`,
	})
	p.StartUp()
	getError := func(taskName string) string { return p.WaitForFailure(p.Submit(taskName), "spawn").Error }
	assert.Regexp(t, `(?s)failed: 1\n2\n.*\n\[workaholic: \d+ bytes were cut here\]\n.*\n9999\n10000$`, getError("verbose"))
	assert.Regexp(t, `"echo hello" contains whitespace.*each argument in args`, getError("whitespace"))
	assert.NotContains(t, getError("missing"), "whitespace")
}
