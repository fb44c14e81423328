package chaos

import (
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"workaholic/internal/api"
	"workaholic/internal/worklist"
)

const (
	leaseDuration    = 2 * time.Second
	eventBytesPerRun = 2 * len("S 0000000 1\n") // a start event and an end event

	largeOutputLines    = 3000    // 37 KiB
	blobOutputLines     = 8000    // 101 KiB, which the blob store keeps
	streamedOutputLines = 230_000 // 3.2 MiB, which a thin worker streams to the blob store
	streamedJobInterval = 1009    // every job with a multiple of this number prints them
	largeOutputPercent  = 1       // of the quick jobs; the others print one line
)

// Both programs take four arguments: the job's name, its duration in seconds, the number of
// attempts that fail, and the number of lines to print. A job with files copies its input file and its stdin.
const (
	processJobScript = `log_event() { echo "$1 $job $WORKAHOLIC_ATTEMPT" >>"$CHAOS_EVENT_LOG"; }
job=$1
log_event S
seq -f "$job %g" "$4" || exit
[ -z "$WORKAHOLIC_INPUT_DIR" ] || { cp "$WORKAHOLIC_INPUT_DIR/upload" "$WORKAHOLIC_OUTPUT_DIR" && cat >"$WORKAHOLIC_OUTPUT_DIR/stdin"; } || exit
[ "$2" = 0 ] || sleep "$2" || exit
if [ "$WORKAHOLIC_ATTEMPT" -le "$3" ]; then log_event F; exit 3; fi
log_event E`

	// A resident program does not receive the attempt number, so all attempts fail or none does.
	residentJobProgram = `#!/usr/bin/env python3
import json, os, sys, time
event_log = os.open(os.environ["CHAOS_EVENT_LOG"], os.O_WRONLY | os.O_APPEND)
stdout = open(1, "wb")  # unlike os.write, a buffered writer continues a write that SIGSTOP has interrupted
for line in sys.stdin:
    job = json.loads(line)
    name, seconds, failures, line_count = job["argument"]
    os.write(event_log, f"S {name} 0\n".encode())
    stdout.write("".join(f"{name} {i + 1}\n" for i in range(int(line_count))).encode())
    stdout.flush()
    if seconds != "0":
        time.sleep(float(seconds))
    event, code = ("E", 0) if failures == "0" else ("F", 3)
    os.write(event_log, f"{event} {name} 0\n".encode())
    os.write(1, f'{{"ticket": "{job["ticket"]}", "exitCode": {code}}}\n'.encode())
`
)

// Each job has a random priority and partition.
var (
	priorities = []int{worklist.MinPriority, 0, 0, worklist.MaxPriority}
	partitions = []string{"", "x", "y"}
)

var policies = map[string]Policy{
	"process":       {RetryCount: 2, LostRetryCount: 2},
	"process-once":  {},
	"limited":       {LostRetryCount: 2, ConcurrencyLimit: 1},
	"resident":      {RetryCount: 2, LostRetryCount: 2},
	"resident-once": {},
	filesTask:       {RetryCount: 2, LostRetryCount: 2},

	"resident-prefetch": {RetryCount: 2, LostRetryCount: 2, Prefetch: 16},
	"partitioned":       {LostRetryCount: 2, Partition: worklist.Partition{Limit: 1}},
	"coalesced":         {RetryCount: 2, LostRetryCount: 2, Partition: worklist.Partition{Limit: 1, OnConflict: worklist.OnConflictCoalesce}},
}

func buildWorklist(t *testing.T) string {
	type task struct {
		Policy
		ExecFile    string  `json:"execFile"`
		Resident    bool    `json:"resident,omitzero"`
		Files       bool    `json:"files,omitzero"`
		OutputLimit int     `json:"outputLimit"`
		Lease       float64 `json:"responseTimeoutSeconds"`
		RetryDelay  float64 `json:"retryDelaySeconds"`
	}
	tasks := map[string]any{workflowTask: buildWorkflowEntry()}
	for name, policy := range policies {
		entry := task{Policy: policy, ExecFile: "./process.sh", Lease: leaseDuration.Seconds(), RetryDelay: 0.1, OutputLimit: 4 << 20, Files: name == filesTask}
		if strings.HasPrefix(name, "resident") {
			entry.ExecFile, entry.Resident = "./resident.py", true
		}
		tasks[name] = entry
	}
	text, err := json.Marshal(tasks, json.Deterministic(true))
	require.NoError(t, err)
	return string(text)
}

// jobGenerator generates random jobs with unique names.
type jobGenerator struct {
	random   *rand.Rand
	jobCount int
}

func (g *jobGenerator) newJob(task string, duration time.Duration, failureCount int) api.Job {
	g.jobCount++
	outputLines := 1
	if duration > 0 || g.random.IntN(100) < largeOutputPercent {
		outputLines = []int{largeOutputLines, blobOutputLines}[g.random.IntN(2)]
	}
	if g.jobCount%streamedJobInterval == 0 {
		outputLines = streamedOutputLines
	}
	return api.Job{
		TaskName:  task,
		Argument:  []string{fmt.Sprintf("%07d", g.jobCount), fmt.Sprint(duration.Seconds()), strconv.Itoa(failureCount), strconv.Itoa(outputLines)},
		Priority:  new(priorities[g.random.IntN(len(priorities))]),
		Partition: partitions[g.random.IntN(len(partitions))],
	}
}

// newQuickJobs returns count jobs that exit immediately. About processPerMille in 1000 start a
// process, and the others are resident.
func (g *jobGenerator) newQuickJobs(count, processPerMille int) (jobs []api.Job) {
	for range count {
		task, failureCount := "resident", 0
		if g.random.IntN(1000) < processPerMille {
			task = "process"
		}
		switch percentile := g.random.IntN(100); {
		case percentile < 2:
			failureCount = 1 + g.random.IntN(3)
		case percentile < 30:
			task += "-once"
		case percentile < 40 && task == "process":
			task = "limited"
		}
		if task == "resident" && g.random.IntN(2) == 0 {
			task = "resident-prefetch"
		}
		jobs = append(jobs, g.newJob(task, 0, failureCount))
	}
	return jobs
}

// newSlowJobs returns jobs that are still running when a fault is injected. One in 16 runs for
// longer than the lease.
func (g *jobGenerator) newSlowJobs() (jobs []api.Job) {
	for _, task := range []string{"process", "process-once", "resident", "resident-once", "resident-prefetch"} {
		duration := 400 * time.Millisecond
		if g.random.IntN(16) == 0 {
			duration = leaseDuration * 3 / 2
		}
		jobs = append(jobs, g.newJob(task, duration, 0))
	}
	return append(jobs, g.newJob("limited", 100*time.Millisecond, 0), g.newJob("limited", 100*time.Millisecond, 0))
}

// newConflictingJobs returns more jobs than there are partitions, for each task with partition settings.
// Half of the coalesced ones fail once, so that a newer ticket can find them between retries.
func (g *jobGenerator) newConflictingJobs() (jobs []api.Job) {
	for i := range 2 * len(partitions) {
		jobs = append(jobs, g.newJob("partitioned", 30*time.Millisecond, 0), g.newJob("coalesced", 30*time.Millisecond, i%2))
	}
	return jobs
}

func parseEvents(t *testing.T, text string) (events []Event) {
	for line := range strings.Lines(text) {
		var event Event
		_, err := fmt.Sscan(line, &event.Kind, &event.Job, &event.Attempt)
		require.NoError(t, err, "event log line %q", line)
		events = append(events, event)
	}
	return events
}
