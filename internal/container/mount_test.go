package container

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMountFlagNeverCreatesItsSource(t *testing.T) {
	mount := Mount{HostPath: "/tmp/a,b/output", JobPath: "/workaholic/output"}
	assert.Equal(t, `--mount=type=bind,"source=/tmp/a,b/output",target=/workaholic/output,readonly=false`, Container{engine: "docker"}.formatMountFlag(mount))
	assert.Equal(t, "--volume=/tmp/a,b/output:/workaholic/output:rw", Container{engine: "podman"}.formatMountFlag(mount))
}
