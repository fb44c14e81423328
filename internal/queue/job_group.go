package queue

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// The values of the argument mode of enqueue.lua.
const (
	modeKeepRecord = "k"
	modeWatch      = "w" // implies modeKeepRecord
	modeFollow     = "f" // implies modeWatch
)

// digestBytes is the stored length of a request's digest.
const digestBytes = 15

// encodedJob is a job with its values encoded for enqueue.lua.
type encodedJob struct {
	*ticket.Submission
	mode          string
	request       []byte
	input         []byte // nil if it is in the blob store
	dependencies  []byte // see packDependencies
	options       []byte // jobOptions as JSON, or nil
	isAlone       bool   // it needs a job group of its own
	canBeRejected bool   // by the script, which then rejects its whole batch
}

// jobOptions are the settings that few jobs have. They are separate so that other jobs need no JSON decoding.
type jobOptions struct {
	Domain         string           `json:"domain,omitzero"`
	DelayMillis    int64            `json:"delay,omitzero"`
	RunAt          int64            `json:"runAt,omitzero"`
	Priority       int              `json:"priority,omitzero"`
	Partition      string           `json:"partition,omitzero"`
	Labels         string           `json:"labels,omitzero"` // as lua/lib/ticket.lua stores them
	OnConflict     string           `json:"onConflict,omitzero"`
	IdempotencyKey string           `json:"key,omitzero"`
	Digest         string           `json:"digest,omitzero"` // of the request, to detect a reuse of IdempotencyKey
	RunIf          ticket.RunIf     `json:"runIf,omitzero"`  // set if the job has dependencies
	StepDomain     string           `json:"stepDomain,omitzero"`
	InputRange     ticket.BlobRange `json:"input,omitzero"`
	InputFiles     ticket.BlobRange `json:"files,omitzero"`
}

// encodeJob applies the defaults of definition to job, which must satisfy its rules. inputUpload has its input, or is nil.
func encodeJob(job *ticket.Submission, definition *worklist.Definition, inputUpload *Upload) (encodedJob, error) {
	partition, err := definition.ResolvePartition(job.Partition, job.Request.Arguments)
	if err != nil {
		code := apierror.BadRequest
		if job.Partition == "" { // the partition comes from the arguments
			code = apierror.BadArguments
		}
		return encodedJob{}, apierror.New(code, "%v", err)
	}
	encoded := encodedJob{Submission: job, request: job.Request.Pack(), input: job.Input}
	switch {
	case job.Followed:
		encoded.mode = modeFollow
	case job.Watched:
		encoded.mode = modeWatch
	case job.KeepRecord:
		encoded.mode = modeKeepRecord
	}
	options := jobOptions{
		Domain:         job.Domain,
		DelayMillis:    job.Delay.Milliseconds(),
		RunAt:          int64(job.RunAt),
		Priority:       *cmp.Or(job.Priority, &definition.Priority),
		Partition:      partition,
		OnConflict:     definition.GetConflictMode(),
		IdempotencyKey: job.IdempotencyKey,
	}
	if len(job.Labels) > 0 || job.BatchID != "" {
		options.Labels = strings.Join(job.ListLabelPairs(), "\n")
	}
	if definition.IsWorkflow() {
		options.Domain, options.StepDomain = "", job.Domain
	}
	if len(job.DependsOn) > 0 {
		options.RunIf = cmp.Or(job.RunIf, ticket.RunIfSuccess)
		encoded.dependencies = packDependencies(job.DependsOn)
	}
	if job.DependencyError != nil { // no ticket has the nil ID, so the script accepts only a repeat
		encoded.dependencies = packDependencies([]ticket.Dependency{{ID: uuid.Nil}})
	}
	if inputUpload != nil {
		options.InputRange = ticket.BlobRange{BlobID: inputUpload.BlobID, Length: int64(len(job.Input))}
		encoded.input = nil
	}
	if job.Files != nil {
		options.InputFiles = job.Files.Manifest
	}
	if job.IdempotencyKey != "" {
		options.Digest = digestRequest(job, encoded.request)
	}
	if options != (jobOptions{}) {
		encoded.options = encodeJSON(options)
	}
	encoded.isAlone = options.IdempotencyKey != "" || options.OnConflict != ""
	encoded.canBeRejected = options.IdempotencyKey != "" || inputUpload != nil || job.Files != nil || len(job.DependsOn) > 0
	return encoded, nil
}

// digestRequest returns a digest of what the client sent, in base64. The optional fields join it
// only when they are present, so the digests that earlier versions stored stay valid.
func digestRequest(job *ticket.Submission, request []byte) string {
	hash := sha256.New()
	if job.Priority != nil {
		_, _ = fmt.Fprintf(hash, "priority %d ", *job.Priority)
	}
	if job.Partition != "" {
		_, _ = fmt.Fprintf(hash, "partition %q ", job.Partition)
	}
	if job.Files != nil {
		_, _ = fmt.Fprintf(hash, "files %s ", encodeJSON(job.Files.Files))
	}
	if len(job.Labels) > 0 {
		_, _ = fmt.Fprintf(hash, "labels %q ", job.Labels.FormatPairs())
	}
	for _, dependency := range job.DependsOn { // the ID of a named one differs in each request
		_, _ = fmt.Fprintf(hash, "dependsOn %q %q ", cmp.Or(dependency.Name, dependency.ID.String()), cmp.Or(job.RunIf, ticket.RunIfSuccess))
	}
	_, _ = fmt.Fprintf(hash, "%q %d %d %q", job.Domain, job.Delay, job.RunAt, request)
	hash.Write(job.Input)
	return base64.StdEncoding.EncodeToString(hash.Sum(nil)[:digestBytes])
}

// canJoinGroup reports whether the job can be in the same job group as previous, which may be nil.
func (j *encodedJob) canJoinGroup(previous *encodedJob) bool {
	return previous != nil &&
		!j.isAlone &&
		j.Task == previous.Task &&
		j.mode == previous.mode &&
		bytes.Equal(j.options, previous.options) &&
		bytes.Equal(j.dependencies, previous.dependencies) &&
		(len(j.input) == 0) == (len(previous.input) == 0)
}

// jobGroupEncoder appends jobs to the arguments of enqueue.lua. It merges consecutive similar jobs
// into job groups, for each of which Redis does most of its work only once.
type jobGroupEncoder struct {
	args               []any
	batchSizes         [][]int // for each atomic batch, the sizes of its job groups
	canRejectLastBatch bool
	previousJob        *encodedJob
}

// addRequest appends the jobs of one request, which were validated against catalog. Consecutive requests
// that the script cannot reject share an atomic batch.
func (e *jobGroupEncoder) addRequest(jobs []encodedJob, catalog *Catalog) {
	canBeRejected := slices.ContainsFunc(jobs, func(job encodedJob) bool { return job.canBeRejected })
	if canBeRejected || e.canRejectLastBatch || e.batchSizes == nil {
		e.batchSizes = append(e.batchSizes, nil)
		e.canRejectLastBatch = canBeRejected
		e.previousJob = nil
	}
	lastBatch := len(e.batchSizes) - 1
	groupSizes := e.batchSizes[lastBatch]
	for i := range jobs {
		job := &jobs[i]
		hasInput := len(job.input) > 0
		if !job.canJoinGroup(e.previousJob) {
			noPollTimeout := catalog.Tasks[job.Task].PollTimeoutSeconds == 0
			e.args = append(e.args, job.Task, job.mode, noPollTimeout, hasInput, job.options)
			if job.dependencies != nil {
				e.args = append(e.args, job.dependencies)
			}
			groupSizes = append(groupSizes, 0)
		}
		e.args = append(e.args, job.ID[:], job.request)
		if hasInput {
			e.args = append(e.args, job.input)
		}
		groupSizes[len(groupSizes)-1]++
		e.previousJob = job
	}
	e.batchSizes[lastBatch] = groupSizes
}
