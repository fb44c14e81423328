package container

import (
	"encoding/csv"
	"fmt"
	"strings"
)

// Mount is a directory of the worker that a container needs. The create command fails if the engine cannot see it.
type Mount struct {
	HostPath, JobPath string
	IsReadOnly        bool

	isRelabelled bool // it gets the container's SELinux label under podman
}

// formatMountFlag returns the flag of the create command for mount.
func (c Container) formatMountFlag(mount Mount) string {
	if c.engine == "podman" {
		options := "rw"
		if mount.IsReadOnly {
			options = "ro"
		}
		if mount.isRelabelled {
			options += ",Z"
		}
		return fmt.Sprintf("--volume=%s:%s:%s", mount.HostPath, mount.JobPath, options)
	}
	// With --volume, a Docker on another host would create an empty source there, and the job's files would be lost.
	var value strings.Builder
	_ = csv.NewWriter(&value).WriteAll([][]string{{"type=bind", "source=" + mount.HostPath, "target=" + mount.JobPath, fmt.Sprint("readonly=", mount.IsReadOnly)}})
	return "--mount=" + strings.TrimSuffix(value.String(), "\n")
}

// IsNamedIn reports whether the error of the create command concerns the mount.
func (m Mount) IsNamedIn(createErr error) bool {
	return strings.Contains(createErr.Error(), m.HostPath)
}
