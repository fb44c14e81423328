package queue

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/uuid"

	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
)

const (
	ticketOverheadBytes   = 300     // approximate Redis memory of a ticket, beyond its request and input
	relationOverheadBytes = 250     // and of each of its dependencies and labels
	maxEnqueueBytes       = 4 << 20 // requests are merged up to this size, so that no script blocks Redis for long
)

// The outcomes in the reply of enqueue.lua.
const (
	outcomeSkipped           = 1
	outcomeUploadExpired     = 2
	outcomeUnknownDependency = 3
)

var errStaleCatalog = errors.New("the catalog changed")

// enqueueClient identifies the calls of enqueue.lua for deduplication. It belongs to one executor of Queue.submitBatcher.
type enqueueClient struct {
	id        string
	callCount int64
}

// submitCall is one call of Submit in a batch.
type submitCall struct {
	jobs        []ticket.Submission
	encodedJobs []encodedJob
	catalog     *Catalog        // against which the jobs were validated
	uploads     map[int]*Upload // the large inputs, by job index
	byteCount   int64           // the estimated Redis memory of the jobs
	err         error
}

// prepare validates the call's jobs against catalog, and encodes them with its defaults.
func (c *submitCall) prepare(catalog *Catalog) error {
	c.catalog = catalog
	c.encodedJobs = make([]encodedJob, len(c.jobs))
	c.byteCount = 0
	for i := range c.jobs {
		job := &c.jobs[i]
		err := catalog.validateJob(job)
		if err == nil {
			c.encodedJobs[i], err = encodeJob(job, catalog.Tasks[job.Task], c.uploads[i])
		}
		if err != nil {
			return apierror.WithJobIndex(i, len(c.jobs), err)
		}
		c.byteCount += int64(ticketOverheadBytes + len(c.encodedJobs[i].request) + len(c.encodedJobs[i].options) + len(c.encodedJobs[i].input) + relationOverheadBytes*(len(job.DependsOn)+len(job.Labels)))
	}
	return nil
}

func (c *submitCall) closeUploads() {
	for _, upload := range c.uploads {
		upload.Close()
	}
}

// Submit validates jobs against their task definitions, and enqueues all of them or none.
// If a job's idempotency key already has a ticket, or onConflict skips it, Submit sets the job's ID to that ticket's.
// Concurrent calls share one round trip, which no single caller's context can cancel.
func (q *Queue) Submit(ctx context.Context, jobs []ticket.Submission) error {
	// The cached catalog suffices to accept jobs, since the script checks its version, but not to reject them.
	call := &submitCall{jobs: jobs}
	err := call.prepare(q.cachedCatalog.Load())
	if err != nil {
		err = q.revalidateJobs(ctx, call)
	}
	if err == nil && q.blobs != nil {
		defer call.closeUploads()
		err = q.uploadLargeInputs(ctx, call)
	}
	for err == nil {
		q.submitBatcher.do(call, len(jobs))
		if errors.Is(call.err, apierror.RedisFull) {
			return q.resolveRejectedCall(ctx, call)
		}
		if !errors.Is(call.err, errStaleCatalog) {
			return call.err
		}
		err = q.revalidateJobs(ctx, call)
	}
	return err
}

// revalidateJobs validates the call's jobs against the current catalog.
func (q *Queue) revalidateJobs(ctx context.Context, call *submitCall) error {
	catalog, err := q.GetCatalog(ctx)
	if err != nil {
		return err
	}
	return call.prepare(catalog)
}

// executeSubmitCalls enqueues a batch of calls, and sets the err of each.
func (q *Queue) executeSubmitCalls(executorIndex int, calls []*submitCall) {
	ctx := context.Background()
	client, catalog := &q.enqueueClients[executorIndex], q.cachedCatalog.Load()
	for _, call := range calls {
		call.err = nil
		if call.catalog.version != catalog.version {
			call.err = errStaleCatalog
		}
	}
	q.reserveCapacity(ctx, calls)

	accepted := make([]*submitCall, 0, len(calls))
	var acceptedBytes int64
	for _, call := range calls {
		if call.err != nil {
			continue
		}
		accepted = append(accepted, call)
		acceptedBytes += call.byteCount
		if acceptedBytes >= maxEnqueueBytes {
			q.enqueue(ctx, client, catalog, accepted)
			accepted = accepted[:0]
			acceptedBytes = 0
		}
	}
	if len(accepted) > 0 {
		q.enqueue(ctx, client, catalog, accepted)
	}
}

// enqueue runs enqueue.lua once for calls, and stores the results in them.
func (q *Queue) enqueue(ctx context.Context, client *enqueueClient, catalog *Catalog, calls []*submitCall) {
	const (
		batchSizesIndex = 4
		headerArgCount  = 10 // those of the script and of one job group
		argsPerJob      = 2  // without input
	)
	client.callCount++
	jobCount := 0
	for _, call := range calls {
		jobCount += len(call.jobs)
	}
	args := make([]any, 0, headerArgCount+argsPerJob*jobCount)
	encoder := jobGroupEncoder{args: append(args, client.id, client.callCount, catalog.version, q.ticketTTLMillis, nil)}
	for _, call := range calls {
		encoder.addRequest(call.encodedJobs, call.catalog)
	}
	encoder.args[batchSizesIndex] = encodeJSON(encoder.batchSizes)

	reply, err := q.runConflictScript(ctx, "enqueue", encoder.args...)
	switch {
	case err != nil:
		failSubmitCalls(calls, err)
	case replyString(reply) == replyStaleCatalog:
		failSubmitCalls(calls, errStaleCatalog)
	default:
		applyDuplicates(calls, newReplyReader(reply))
	}
}

// applyDuplicates handles the jobs that were skipped or whose idempotency key exists: each gets the existing ticket's ID,
// or fails its call with a conflict. The reply's indexes ascend, and count the jobs of all calls.
func applyDuplicates(calls []*submitCall, duplicates *replyReader) {
	firstIndex := 0 // of the first job of calls[0]
	for duplicates.hasNext() {
		index := duplicates.readInt()
		existingID := duplicates.readUUID()
		outcome := duplicates.readInt()
		for index >= firstIndex+len(calls[0].jobs) {
			firstIndex += len(calls[0].jobs)
			calls = calls[1:]
		}
		call := calls[0]
		jobIndex := index - firstIndex
		job := &call.jobs[jobIndex]
		switch {
		case outcome == outcomeUploadExpired:
			call.err = errUploadExpired
		case outcome == outcomeUnknownDependency:
			call.err = apierror.WithJobIndex(jobIndex, len(call.jobs), cmp.Or(job.DependencyError, apierror.NewUnknownDependency(existingID.String())))
		case existingID == uuid.Nil:
			call.err = apierror.WithJobIndex(jobIndex, len(call.jobs), apierror.NewIdempotencyConflict(job.UserKey()))
		default:
			job.Repeated = outcome != outcomeSkipped && job.ID != existingID
			job.ID = existingID
			job.Skipped = outcome == outcomeSkipped
		}
	}
}

func failSubmitCalls(calls []*submitCall, err error) {
	for _, call := range calls {
		call.err = err
	}
}
