package chaos

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const (
	warmUpJobs     = 10_000
	soakBatchSize  = 250
	soakMaxBacklog = 4000

	soakProcessJobsPerMille = 10
)

// resourceUsage is the resource usage of an idle role.
type resourceUsage struct{ residentKiB, heapKiB, descriptors, goroutines int }

// allowedGrowth covers pooled connections and pages that the Go runtime has not released yet.
// Over a million jobs, heapKiB allows one byte per job.
var allowedGrowth = resourceUsage{residentKiB: 8 << 10, heapKiB: 1 << 10, descriptors: 4, goroutines: 4}

// runSoak runs jobs with no faults, and compares each role's final resource usage with its usage
// after warmUpJobs.
func (s *scenario) runSoak(redis *harness.Redis) {
	require.Greater(s.t, *jobCount, warmUpJobs, "-soak needs more -jobs")
	s.attachCluster(startCluster(s.t, redis, false, harness.Config{"log.level": "debug", "redis.ticket_ttl": 1}))
	for _, front := range s.cluster.fronts {
		front.HTTP.Timeout = harness.DefaultTimeout
	}
	before := s.measureAfterJobs(warmUpJobs)
	after := s.measureAfterJobs(*jobCount)
	s.t.Logf("%d jobs, %d runs, %.0f s", s.generator.jobCount, s.cluster.estimateRunCount(), time.Since(s.startedAt).Seconds())
	require.ElementsMatch(s.t, slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)), "no role may have been replaced")
	for _, role := range slices.Sorted(maps.Keys(before)) {
		initial, final := before[role], after[role]
		s.t.Logf("%s: %+v, then %+v", role, initial, final)
		assert.LessOrEqual(s.t, final.residentKiB, initial.residentKiB+allowedGrowth.residentKiB, "resident memory of %s", role)
		assert.LessOrEqual(s.t, final.heapKiB, initial.heapKiB+allowedGrowth.heapKiB, "heap of %s", role)
		assert.LessOrEqual(s.t, final.descriptors, initial.descriptors+allowedGrowth.descriptors, "descriptors of %s", role)
		assert.LessOrEqual(s.t, final.goroutines, initial.goroutines+allowedGrowth.goroutines, "goroutines of %s", role)
	}
	s.cluster.stop()
}

// measureAfterJobs runs jobs until total have run, waits for their tickets to expire, and
// measures every role.
func (s *scenario) measureAfterJobs(total int) map[string]resourceUsage {
	for s.generator.jobCount < total {
		s.requireWithinTimeLimit()
		harness.WaitUntil(s.t, "the workers to catch up", func() bool { return s.generator.jobCount-s.cluster.estimateRunCount() < soakMaxBacklog })
		variant := s.generator.random.IntN(4)
		jobs := s.generator.newQuickJobs(min(soakBatchSize, total-s.generator.jobCount), soakProcessJobsPerMille)
		require.True(s.t, s.load.submitOnce(submitRequest{jobs: jobs, ticketing: variant < 2, idempotent: variant == 0}).Result, "a batch was not accepted")
	}
	s.waitForDrain()
	s.cluster.waitForNoTicketKeys()
	require.GreaterOrEqual(s.t, s.cluster.estimateRunCount(), total)

	usages := map[string]resourceUsage{}
	for _, h := range s.cluster.listHosts() {
		maps.Copy(usages, s.measureHost(h))
	}
	return usages
}

var usageLinePattern = regexp.MustCompile(`pid=(\d+) goroutines=(\d+) heap_bytes=(\d+)`)

// measureHost sends SIGHUP to each role of h, which makes it log its resource usage.
func (s *scenario) measureHost(h *host) map[string]resourceUsage {
	roleByPID := map[int]string{h.process.PID: "main"}
	for _, pid := range h.process.ListWorkerPIDs() {
		roleByPID[pid] = "worker"
	}
	if h == s.cluster.up {
		roleByPID[h.process.WaitForFrontPID()] = "front"
	}
	logOffset := len(h.process.Stdout())
	for pid := range roleByPID {
		harness.Kill(s.t, pid, syscall.SIGHUP)
	}
	var matches [][]string
	harness.WaitForValue(s.t, "the usage lines after SIGHUP on "+h.name, len(roleByPID), func() int {
		matches = usageLinePattern.FindAllStringSubmatch(h.process.Stdout()[logOffset:], -1)
		return len(matches)
	})
	parseInt := func(text string) int {
		value, err := strconv.Atoi(text)
		require.NoError(s.t, err)
		return value
	}
	usages := map[string]resourceUsage{}
	for _, match := range matches {
		pid, goroutines, heapBytes := match[1], match[2], match[3]
		descriptors, err := os.ReadDir("/proc/" + pid + "/fd")
		require.NoError(s.t, err, "only root can list the descriptors of a role")
		statm, err := os.ReadFile("/proc/" + pid + "/statm")
		require.NoError(s.t, err)
		residentPages := parseInt(strings.Fields(string(statm))[1])
		usages[fmt.Sprintf("%s %s %s", h.name, roleByPID[parseInt(pid)], pid)] = resourceUsage{
			residentKiB: residentPages * os.Getpagesize() >> 10,
			heapKiB:     parseInt(heapBytes) >> 10,
			descriptors: len(descriptors),
			goroutines:  parseInt(goroutines),
		}
	}
	return usages
}
