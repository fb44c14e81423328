package worklist

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLoadResolvesMountsAgainstWorklistDirectory(t *testing.T) {
	task := mustParseTask(t, `"execFile": "bin/job", "container": {"image": "debian", "mounts": ["data:/data:ro"]}`)
	assert.Equal(t, []string{"/w/data:/data:ro"}, task.Container.Mounts)
	assert.Equal(t, "bin/job", task.ExecFile, "a path in the container")
}

func TestLoadRejectsInvalidBundlesAndContainers(t *testing.T) {
	const inBundle, inContainer = `"bundle": {"name": "a", "version": "1"`, `"container": {"image": "debian"`
	for keys, expected := range map[string]string{
		`"bundle": {"name": "../a", "version": "1"}`:              "name",
		`"bundle": {"name": "a"}`:                                 "version",
		inBundle + `, "versions": "("}`:                           "versions",
		inBundle + `, "sha256": "abc"}`:                           "sha256",
		inBundle + `}, "options": {"cwd": "/"}`:                   "cwd",
		`"container": {"image": "--privileged"}`:                  "image",
		inContainer + `, "engine": "sh"}`:                         "engine",
		inContainer + `, "memory": "lots"}`:                       "memory",
		inContainer + `}, "keepChildren": true`:                   "keepChildren",
		inContainer + `, "mounts": ["/data"]}`:                    "/on/host",
		inContainer + `, "mounts": ["/:/host"]}`:                  "socket",
		inContainer + `, "mounts": ["/var/run/:/run"]}`:           "socket",
		inContainer + `, "mounts": ["/run/user/1000/podman:/p"]}`: "socket",
		inContainer + `, "mounts": ["/run/docker.sock:/d:ro"]}`:   "socket",
	} {
		_, err := parseList(`{"t": {"execFile": "job", ` + keys + `}}`)
		assert.ErrorContains(t, err, expected, keys)
	}
	_, err := parseList(`{"t": {"execFile": "../job", ` + inBundle + `}}}`)
	assert.ErrorContains(t, err, "inside the bundle")
}
