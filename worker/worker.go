// Package worker implements the loop of one worker process: claim a job, run it, report its outcome.
package worker

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"workaholic/internal/blobstore"
	"workaholic/internal/bundle"
	"workaholic/internal/execfile"
	"workaholic/internal/ipc"
	"workaholic/internal/logging"
	"workaholic/internal/osutil"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

const (
	queueRetryDelay    = 200 * time.Millisecond
	memoryReleaseDelay = time.Second // how long a worker is idle before it releases unused memory
)

// Queue is the worker protocol. Every method is idempotent.
type Queue interface {
	// Claim waits for a job for a few seconds or until ctx is done. It returns nil if there is none.
	Claim(context.Context, protocol.ClaimRequest) (*protocol.Job, error)
	// Renew extends a lease and stores output. It returns a reason if the run must stop.
	Renew(context.Context, protocol.Progress) (ticket.Reason, error)
	// Finish reports the outcomes of runs of one lease. Given a ClaimRequest, it also claims the next job if one is due.
	Finish(context.Context, []protocol.Report, *protocol.ClaimRequest) (protocol.FinishResponse, error)
	// OpenInput returns a reader of a part of one of a run's input blobs.
	OpenInput(context.Context, protocol.Run, ticket.BlobRange) (io.ReadCloser, error)
	// ReadDependencies returns a page of a run's dependencies from index on.
	ReadDependencies(ctx context.Context, run protocol.Run, index int) ([]protocol.Dependency, error)
	// StoreFiles makes the files that addFiles supplies, of up to maxBytes in all, the output files of run.
	StoreFiles(ctx context.Context, run protocol.Run, maxBytes int64, addFiles func(blobstore.FileSink) error) error
}

// Options are the parameters of Run.
type Options struct {
	ID             string // host:pool:number
	OwnerID        string // unique to this process
	Queue          Queue
	StatusFile     ipc.StatusFile
	InitialMessage ipc.ControlMessage
	Messages       <-chan ipc.ControlMessage
	Terminated     <-chan os.Signal // a signal stops the worker gracefully, and the boss replaces it
	Detach         func()           // notifies the boss that this worker has become a reaper
}

type worker struct {
	Options

	// The goroutine that receives control messages writes these two.
	assignment atomic.Pointer[assignment]
	stopMode   atomic.Int32 // an ipc.StopMode

	// Only the main goroutine uses the remaining fields.
	runner            jobRunner
	status            ipc.WorkerStatus
	claimToken        string // reused until a claim returns a job, so that a lost reply strands no job
	queueFailures     logging.FailureLogger
	getBundleCache    func() (*bundle.Cache, error) // creates the cache on first use
	residents         map[string]*resident          // by task name
	lastResidentCheck time.Time
	keptJob           *keptJob // once set, the worker claims no further job
	yielder           yielder
}

// Run runs jobs until the worker is stopped. If a job leaves children under keepChildren, Run
// claims no further job and returns when the last of them has exited.
func Run(options Options) {
	w := &worker{
		Options:        options,
		runner:         jobRunner{execfile.NewRunner()},
		claimToken:     protocol.NewToken(options.OwnerID),
		queueFailures:  logging.FailureLogger{Operation: "reach the queue"},
		getBundleCache: sync.OnceValues(func() (*bundle.Cache, error) { return bundle.NewCache(options.InitialMessage.Config) }),
		residents:      map[string]*resident{},
	}
	w.waitForAssignment()
	go w.receiveMessages()

	for w.canClaim() {
		job := w.waitForJob()
		for job != nil {
			w.claimToken = protocol.NewToken(w.OwnerID)
			job = w.finishAndClaim(job, w.runReservation(job))
		}
	}

	w.stopAllResidents()
	if w.keptJob != nil {
		w.reapKeptChildren()
	}
}

// canClaim reports whether the worker may start another job.
func (w *worker) canClaim() bool { return w.getStopMode() == ipc.StopNone && w.keptJob == nil }

// waitForJob returns the next job, or nil when the worker must stop.
func (w *worker) waitForJob() *protocol.Job {
	if w.status.JobsDone > 0 { // before the first job, a collection uses more memory than it frees
		releaseTimer := time.AfterFunc(memoryReleaseDelay, osutil.ReleaseMemory)
		defer releaseTimer.Stop()
	}
	for {
		// Load before the check, so that a stop message that arrives after it cancels a.ctx.
		a := w.assignment.Load()
		if !w.canClaim() {
			return nil
		}
		job, err := w.claimJob(a)
		w.queueFailures.Record(err)
		if err != nil {
			time.Sleep(queueRetryDelay)
		} else if job != nil {
			return job
		}
	}
}

func (w *worker) claimJob(a *assignment) (*protocol.Job, error) {
	if w.hasResidents(a) {
		return w.claimJobWithResidents(a)
	}
	return w.Queue.Claim(a.ctx, w.buildClaimRequest(a))
}

func (w *worker) buildClaimRequest(a *assignment) protocol.ClaimRequest {
	return protocol.ClaimRequest{
		Token:        w.claimToken,
		Worker:       w.ID,
		FencingToken: a.fencingToken,
		Groups:       a.getGroupsExcluding(w.listUnreadyTasks(a)),

		SupportsPrefetch:     true,
		SupportsFiles:        true,
		SupportsDependencies: true,
	}
}
