package harness

import (
	"crypto/rand"
	"strings"

	"github.com/stretchr/testify/assert"
)

// holdScript blocks until the file $1.released exists. Every process of a run inherits the file lock, so a run
// that cannot acquire it overlaps an earlier run. The child has its own session, so a signal to the process
// group does not reach it.
const holdScript = `exec 9>>"$1.lock"
flock -n 9 || echo overlap >>"$1.overlaps"
setsid sleep 600 &
echo "holding" >&2
echo "$$ $! $PPID" >>"$1.runs"
until [ -e "$1.released" ]; do sleep 0.05; done
kill $!
echo "released $$"`

// BlockedJob is a job that runs until the test releases it.
type BlockedJob struct {
	Ticket string

	p          *Project
	pathPrefix string // of the job's state files, relative to the project directory
}

// Run holds the PIDs of one execution of a BlockedJob.
type Run struct {
	PID    int
	Child  int // runs in its own session
	Worker int
}

// StartBlockedJob submits task, whose execFile must be ./hold.sh, and waits until the job runs.
func (p *Project) StartBlockedJob(task string) *BlockedJob {
	p.t.Helper()
	job := p.SubmitBlockedJob(task)
	job.WaitForRun(1)
	return job
}

// SubmitBlockedJob is like StartBlockedJob, but does not wait. The job may run on any project's workers.
func (p *Project) SubmitBlockedJob(task string) *BlockedJob {
	p.t.Helper()
	job := &BlockedJob{p: p, pathPrefix: "blocked-" + rand.Text()}
	job.Ticket = p.Submit(task, p.Path(job.pathPrefix))
	return job
}

// ListRuns returns the runs that have started so far.
func (j *BlockedJob) ListRuns() (runs []Run) {
	for line := range strings.Lines(j.p.ReadFile(j.pathPrefix + ".runs")) {
		if pids := parseIntegers(line); len(pids) == 3 && strings.HasSuffix(line, "\n") {
			runs = append(runs, Run{PID: pids[0], Child: pids[1], Worker: pids[2]})
		}
	}
	return runs
}

// WaitForRun waits until the nth run (counted from 1) has started, and returns it.
func (j *BlockedJob) WaitForRun(n int) Run {
	j.p.t.Helper()
	WaitUntil(j.p.t, "the blocked job to start", func() bool { return len(j.ListRuns()) >= n })
	return j.ListRuns()[n-1]
}

// Overlapped reports whether a run started while any process of an earlier one was alive.
func (j *BlockedJob) Overlapped() bool { return j.p.ReadFile(j.pathPrefix+".overlaps") != "" }

// Release makes the current run and all later runs exit with code 0.
func (j *BlockedJob) Release() {
	j.p.t.Helper()
	j.p.WriteFile(j.pathPrefix+".released", "")
}

// ReleaseAndRequireRuns releases the job and requires that it succeeds after runCount runs that did not overlap.
func (j *BlockedJob) ReleaseAndRequireRuns(runCount int) Record {
	j.p.t.Helper()
	j.Release()
	record := j.p.WaitForSuccess(j.Ticket)
	assert.Len(j.p.t, j.ListRuns(), runCount, "run count")
	assert.False(j.p.t, j.Overlapped(), "a run started while a process of an earlier run was alive")
	return record
}
