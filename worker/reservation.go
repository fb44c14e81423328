package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"workaholic/internal/ipc"
	"workaholic/internal/logging"
	"workaholic/internal/protocol"
)

// reservationTimeout is how long after a claim its prefetched jobs may start. It leaves 20 ms of
// the documented 50 ms for the timer's latency and the call that returns the other jobs.
const reservationTimeout = 30 * time.Millisecond

// reservation is the jobs of one claim, which share a lease token. The main goroutine runs them in
// order. If it is still running one at reservationTimeout, a timer reports all the others.
type reservation struct {
	jobs      []*protocol.Job
	claimedAt time.Time

	mu           sync.Mutex
	reports      []protocol.Report // of the jobs that have finished; the index is that of jobs
	startedCount int
	isExpired    bool // the timer has taken the jobs from startedCount on, so none of them may start

	// isFlushed is set once the queue has accepted the timer's reports. Read it only after the timer is stopped.
	isFlushed bool
}

// runReservation runs first and the jobs that were prefetched with it. It returns the reports that
// the queue does not have yet, in claim order; there is at least one.
func (w *worker) runReservation(first *protocol.Job) []protocol.Report {
	a := w.assignment.Load()
	jobs := append([]*protocol.Job{first}, first.Prefetched...)
	task := a.tasks[first.Task]
	if task == nil || !w.canClaim() { // a control message arrived while the claim was in flight
		return appendUnstartedReports(nil, jobs)
	}
	w.status.LastStartedToken = first.Token
	w.status.Busy = true
	w.StatusFile.WriteStatus(w.status)

	v := &reservation{jobs: jobs, claimedAt: time.Now(), reports: make([]protocol.Report, 0, len(jobs)), startedCount: 1}
	stopTimer := w.startFlushTimer(v)
	env := a.getEnvironment(task)
	for index, job := range jobs {
		w.yielder.yieldIfDue()
		r := newRun(w, job, task)
		v.adjustTimes(r)
		r.followsJob = index > 0
		if !v.advance(r.runToCompletion(env), w.canContinueReservation(a, task.Name)) {
			break
		}
	}
	stopTimer()

	w.status.JobsDone += int64(v.startedCount)
	w.status.Busy = false
	w.StatusFile.WriteStatus(w.status)
	if v.isFlushed {
		return v.reports[v.startedCount-1:]
	}
	return appendUnstartedReports(v.reports, jobs[v.startedCount:])
}

// canContinueReservation reports whether the worker would still claim a job of taskName under a.
func (w *worker) canContinueReservation(a *assignment, taskName string) bool {
	return w.canClaim() && w.assignment.Load() == a && !slices.Contains(w.listUnreadyTasks(a), taskName)
}

// adjustTimes accounts for the time that r has waited in the reservation.
func (v *reservation) adjustTimes(r *run) {
	if len(v.jobs) == 1 {
		return
	}
	waitMillis := r.startedAt.Sub(v.claimedAt).Milliseconds()
	r.startedAtMillis = v.jobs[0].ClaimedAtMillis + waitMillis
	r.lease.lastRequestAt, r.lease.lastRenewedAt = v.claimedAt, v.claimedAt
	if r.job.Attempt > 1 && r.job.RemainingMillis > 0 { // timeoutSeconds counts from the start of the first attempt
		r.job.RemainingMillis = max(r.job.RemainingMillis-waitMillis, 1)
	}
}

// advance stores the report of the running job. If canContinue is true and the reservation has
// another job that may start, it marks that job as started and returns true.
func (v *reservation) advance(report protocol.Report, canContinue bool) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !canContinue || v.isExpired || v.startedCount == len(v.jobs) || time.Since(v.claimedAt) >= v.getTimeout() {
		v.isExpired = true
	} else {
		v.startedCount++
	}
	v.reports = append(v.reports, report)
	return !v.isExpired
}

// getTimeout returns reservationTimeout, or less if the lease is short.
func (v *reservation) getTimeout() time.Duration {
	return min(reservationTimeout, getMaxRenewInterval(v.jobs[0]))
}

// startFlushTimer schedules flushReservation. The returned function cancels it and waits for a call
// that is in flight. A timer needs no cooperation from the step that blocks the main goroutine.
func (w *worker) startFlushTimer(v *reservation) (stop func()) {
	if len(v.jobs) == 1 {
		return noop
	}
	status := w.status
	stopped, done := make(chan struct{}), make(chan struct{})
	timer := time.AfterFunc(v.getTimeout(), func() {
		defer close(done)
		w.flushReservation(v, status, stopped)
	})
	return func() {
		if !timer.Stop() {
			close(stopped)
			<-done
		}
	}
}

// expire lets no further job start. It returns the reports of all jobs but the running one, and how
// many of them have finished. There are none if the main goroutine has ended the reservation.
func (v *reservation) expire() (reports []protocol.Report, finishedCount int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.isExpired {
		return nil, 0
	}
	v.isExpired = true
	return appendUnstartedReports(slices.Clone(v.reports), v.jobs[v.startedCount:]), len(v.reports)
}

// flushReservation reports the finished jobs of v and returns the unstarted ones. It retries until
// stopped is closed; the main goroutine then sends those reports with that of the last job.
// status is the worker's status at the start of the reservation.
func (w *worker) flushReservation(v *reservation, status ipc.WorkerStatus, stopped <-chan struct{}) {
	reports, finishedCount := v.expire()
	if len(reports) == 0 {
		return
	}
	status.JobsDone += int64(finishedCount)
	w.StatusFile.WriteStatus(status)

	failures := logging.FailureLogger{Operation: "report prefetched jobs"}
	for {
		_, err := w.Queue.Finish(context.Background(), reports, nil)
		if !failures.Record(err) {
			v.isFlushed = true
			return
		}
		select {
		case <-stopped:
			return
		case <-time.After(min(queueRetryDelay, getMaxRenewInterval(v.jobs[0]))): // a held report extends its lease
		}
	}
}

func appendUnstartedReports(reports []protocol.Report, jobs []*protocol.Job) []protocol.Report {
	for _, job := range jobs {
		reports = append(reports, protocol.Report{Run: job.Run, Disposition: protocol.Unstarted})
	}
	return reports
}
