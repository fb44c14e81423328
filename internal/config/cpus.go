package config

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// countUsableCPUs returns cpuCount, limited by the lowest CPU quota of this process's cgroups and their ancestors.
// GOMAXPROCS is unsuitable: it is never below two, and the environment can set it.
func countUsableCPUs(root fs.FS, cpuCount int) int {
	for _, cgroup := range listCPUCgroups(root) {
		quotaV2 := readOptionalFile(root, "sys/fs/cgroup", cgroup, "cpu.max")
		quotaV1 := readOptionalFile(root, "sys/fs/cgroup/cpu", cgroup, "cpu.cfs_quota_us") + " " +
			readOptionalFile(root, "sys/fs/cgroup/cpu", cgroup, "cpu.cfs_period_us")
		cpuCount = applyCPUQuota(cpuCount, quotaV2)
		cpuCount = applyCPUQuota(cpuCount, quotaV1)
	}
	return cpuCount
}

// listCPUCgroups returns the paths of this process's cgroups that can have a CPU quota, and of their ancestors.
func listCPUCgroups(root fs.FS) []string {
	var cgroups []string
	for line := range strings.SplitSeq(readOptionalFile(root, "proc/self/cgroup"), "\n") {
		// A line is ID:CONTROLLERS:PATH. CONTROLLERS is empty in cgroup v2.
		_, afterID, _ := strings.Cut(line, ":")
		controllers, cgroup, ok := strings.Cut(afterID, ":")
		if !ok || (controllers != "" && !slices.Contains(strings.Split(controllers, ","), "cpu")) {
			continue
		}
		cgroup = path.Join("/", cgroup)
		cgroups = append(cgroups, cgroup)
		for cgroup != "/" {
			cgroup = path.Dir(cgroup)
			cgroups = append(cgroups, cgroup)
		}
	}
	return cgroups
}

// applyCPUQuota limits cpuCount to the ratio in text, "QUOTA PERIOD", rounded up. Any other text means no limit.
func applyCPUQuota(cpuCount int, text string) int {
	var quota, period int
	if _, err := fmt.Sscan(text, &quota, &period); err != nil || quota <= 0 || period <= 0 {
		return cpuCount
	}
	return min(cpuCount, (quota+period-1)/period)
}

// readOptionalFile returns the trimmed content of a file, or "" if it cannot be read.
func readOptionalFile(root fs.FS, pathElements ...string) string {
	content, _ := fs.ReadFile(root, path.Join(pathElements...))
	return strings.TrimSpace(string(content))
}
