package worklist

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"workaholic/internal/configfile"
)

const (
	// engineSocketPattern matches the socket of a container engine and the directories that contain one.
	// A job that can access the socket controls the host.
	engineSocketPattern = `(docker|podman|containerd)\.sock$|^/(var/?)?(run(/(user(/\d+)?))?(/(podman|docker|containerd))?)?$`
	memoryLimitPattern  = `^(?i)(\d+(\.\d+)?([kmg]i?b?|b)?)?$`
)

// ContainerEngines are the supported container engines, in order of preference.
var ContainerEngines = []string{"podman", "docker"}

// ContainerSettings is the value of a task's "container" key.
type ContainerSettings struct {
	Image   string   `json:"image"`
	Engine  string   `json:"engine"`
	Memory  string   `json:"memory"`
	CPUs    float64  `json:"cpus"`
	Network string   `json:"network"`
	Mounts  []string `json:"mounts"` // SOURCE:TARGET[:OPTIONS], as for --volume
}

// normalizeContainer validates the container settings, and resolves the mounts' sources against directory.
func (v *validator) normalizeContainer(entry *taskEntry, directory string) {
	settings := entry.Container
	if settings.Image == "" || strings.HasPrefix(settings.Image, "-") {
		v.fail("container.image", "must name an image, such as debian:12")
	}
	if settings.Engine != "" && !slices.Contains(ContainerEngines, settings.Engine) {
		v.fail("container.engine", "must be podman or docker")
	}
	if !regexp.MustCompile(memoryLimitPattern).MatchString(settings.Memory) {
		v.fail("container.memory", `must be a size, such as "512m" or "1g"`)
	}
	if settings.CPUs < 0 {
		v.fail("container.cpus", "must be a number of CPUs, such as 1 or 0.5")
	}
	if entry.KeepChildren {
		v.failConflict("keepChildren", "container", "cannot work in a container, which ends with its job; remove one of the two")
	}
	if entry.Options.Cwd != "" && !filepath.IsAbs(entry.Options.Cwd) {
		v.fail("options.cwd", "must be an absolute path in the container")
	}
	if entry.Options.GID != nil && entry.Options.UID == nil {
		v.fail("options.gid", "needs options.uid too in a container")
	}
	v.validateNoNUL("container", settings.Image, settings.Network)
	v.validateNoNUL("container", settings.Mounts...)
	v.normalizeMounts(settings.Mounts, directory)
}

func (v *validator) normalizeMounts(mounts []string, directory string) {
	engineSocket := regexp.MustCompile(engineSocketPattern)
	for i, mount := range mounts {
		key := "container.mounts." + strconv.Itoa(i)
		source, targetAndOptions, _ := strings.Cut(mount, ":")
		target, options, _ := strings.Cut(targetAndOptions, ":")
		if source == "" || !filepath.IsAbs(target) || strings.Contains(options, ":") {
			v.fail(key, `must look like "/on/host:/in/container", with ":ro" after it for read-only`)
			continue
		}
		source = configfile.ResolvePath(directory, source)
		if engineSocket.MatchString(filepath.Clean(source)) {
			v.fail(key, "would give the job the engine's socket, and with it the host; mount only what the job needs")
		}
		mounts[i] = source + ":" + targetAndOptions
	}
}
