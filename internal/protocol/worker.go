package protocol

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/google/uuid"

	"workaholic/internal/ticket"
)

const (
	// groupIDBytes is the number of hash bytes in a Group.ID.
	groupIDBytes = 8

	// tokenRandomLength is the number of random base32 characters in a lease token.
	tokenRandomLength = 16
)

// Group is the set of tasks that match one entry of a pool's task list, in one domain.
// Its tasks are served round-robin.
type Group struct {
	ID     string   `json:"-"` // equal for all groups with the same tasks and domain
	Tasks  []string `json:"tasks"`
	Domain string   `json:"domain,omitzero"`
}

// OutdatedGroupSuffix ends the ID of a group whose workers lack SupportsFiles or SupportsDependencies.
// The queue's Lua scripts recognize such a group by it.
const OutdatedGroupSuffix = "-outdated"

// NewGroup returns the group of tasks in domain. The tasks must be sorted.
func NewGroup(tasks []string, domain string) Group {
	sum := sha256.Sum256([]byte(domain + "\n" + strings.Join(tasks, "\n")))
	return Group{ID: hex.EncodeToString(sum[:groupIDBytes]), Tasks: tasks, Domain: domain}
}

// ExcludeTasks returns groups without the tasks for which isExcluded is true. It omits a group that becomes empty.
func ExcludeTasks(groups []Group, isExcluded func(task string) bool) (remaining []Group) {
	for _, group := range groups {
		if tasks := slices.DeleteFunc(slices.Clone(group.Tasks), isExcluded); len(tasks) > 0 {
			remaining = append(remaining, NewGroup(tasks, group.Domain))
		}
	}
	return remaining
}

// ClaimRequest requests a job. Repeating it with the same Token returns the same job.
type ClaimRequest struct {
	Token        string  `json:"token"`
	Worker       string  `json:"worker"`
	FencingToken string  `json:"permit,omitzero"` // under a cluster-wide maximum, proves that the boss's allocation is current
	Groups       []Group `json:"groups"`          // in priority order
	// SupportsPrefetch is set by a worker that runs or returns Job.Prefetched.
	SupportsPrefetch bool `json:"supportsPrefetch,omitzero"`
	// SupportsFiles is set by a worker that can run the jobs of a task with files.
	SupportsFiles bool `json:"supportsFiles,omitzero"`
	// SupportsDependencies is set by a worker that gives a job the results of its dependencies.
	SupportsDependencies bool `json:"supportsDependencies,omitzero"`
}

// NewToken returns a random lease token. It is prefixed with ownerID, so that the runs of an
// owner that has exited can be found.
func NewToken(ownerID string) string { return ownerID + "/" + rand.Text()[:tokenRandomLength] }

// RemoteOwnerPrefix is the prefix of the owner ID of a run that a remote worker claimed.
// The queue's Lua scripts recognize such a run by it.
const RemoteOwnerPrefix = "remote:"

// GetOwnerID returns the ownerID from which NewToken built token, or "" if token has none.
func GetOwnerID(token string) string { return token[:max(strings.LastIndexByte(token, '/'), 0)] }

// Run identifies one attempt of a ticket. Its Token is stale once the lease has ended.
type Run struct {
	Ticket uuid.UUID `json:"ticket"`
	Token  string    `json:"token"`
}

// Job is a ticket that a worker has claimed and holds a lease on.
type Job struct {
	Run
	Task               string               `json:"task"`
	Request            ticket.PackedRequest `json:"request"`
	Input              []byte               `json:"input"`
	Attempt            int                  `json:"attempt"`
	LeaseMillis        int64                `json:"lease"`
	RemainingMillis    int64                `json:"left"`    // the remainder of timeoutSeconds, or 0 for no timeout
	ConcurrencyLimited bool                 `json:"limited"` // whether concurrentExecLimit or partition.limit applies; if so, the run must not outlast its lease

	// InputFiles are the file sets to put in the job's input directory.
	InputFiles []InputFiles `json:"inputFiles,omitempty"`
	// IsStep is set for a step of a workflow run. It ignores InputFiles unless its task has files.
	IsStep bool `json:"isStep,omitzero"`

	// DependencyCount is the number of results that ReadDependencies has for the job.
	DependencyCount int `json:"dependencyCount,omitzero"`

	// AcceptsResultUpload is set by a front that has a blob store, to which a thin worker can stream a large result.
	AcceptsResultUpload bool `json:"acceptsResultUpload,omitzero"`

	// Prefetched are further jobs of the same task under the same Token, in claim order.
	Prefetched []*Job `json:"prefetched,omitempty"`
	// ClaimedAtMillis is Redis's time of the claim. It is set only with Prefetched.
	ClaimedAtMillis int64 `json:"claimedAt,omitzero"`

	// For a postponed remote run: the number of times it has been redelivered, and its latest message.
	Callbacks int    `json:"-"`
	Message   []byte `json:"-"`
}

// InputFiles locates a ticket.FileSet that a job may read.
type InputFiles struct {
	Manifest  ticket.BlobRange `json:"manifest"`
	Directory string           `json:"directory,omitzero"` // relative to the input directory
}

// AppendOffset is the Chunk.Offset that appends the chunk to the stored output.
const AppendOffset = -1

// Chunk is a contiguous part of an output stream. Offset is relative to the start of the stream.
type Chunk struct {
	Stream ticket.Stream `json:"stream"`
	Offset int64         `json:"offset"`
	Bytes  []byte        `json:"bytes"`
}

// Progress renews the lease of a run, and carries the output that has not been stored yet.
type Progress struct {
	Run
	OutputLimit int     `json:"outputLimit"`
	Output      []Chunk `json:"output,omitempty"`

	// SupportsHold is set by a worker that knows that the error redis_full has extended its lease.
	SupportsHold bool `json:"supportsHold,omitzero"`
	// UploadsResult is Job.AcceptsResultUpload, from a worker that uses it. Redis then need not take large output before the end.
	UploadsResult bool `json:"uploadsResult,omitzero"`
	// IsStoringFiles is set once the job has ended, while its output files are stored. timeoutSeconds excludes that time.
	IsStoringFiles bool `json:"storingFiles,omitzero"`
	// StartedAtMillis is the real start of a prefetched job, as Job.ClaimedAtMillis plus the time since the claim.
	StartedAtMillis int64 `json:"startedAt,omitzero"`
	// LiveMessage replaces the message of the run if it is not empty. Only a renewal has it.
	LiveMessage []byte `json:"liveMessage,omitzero"`
}

// Disposition classifies the end of a run, and determines whether the queue retries the ticket.
type Disposition string

// The dispositions.
const (
	Succeeded   Disposition = "succeeded"
	Failed      Disposition = "failed"      // counts against retryCount
	Terminal    Disposition = "terminal"    // is never retried
	Lost        Disposition = "lost"        // counts against lostRetryCount
	Interrupted Disposition = "interrupted" // by a forced stop; counts against no limit
	Unstarted   Disposition = "unstarted"   // does not count as an attempt
	Deferred    Disposition = "deferred"    // as Unstarted, because the blob store is unavailable; the ticket waits a few seconds
	Unsupported Disposition = "unsupported" // as Unstarted, because its worker is outdated; no such worker gets the ticket again
)

// MaxMessageBytes is the maximum stored size of a job's message.
const MaxMessageBytes = 1 << 20

// Outcome describes how a run ended.
type Outcome struct {
	Disposition Disposition   `json:"verdict"`
	Reason      ticket.Reason `json:"reason,omitzero"`
	Error       string        `json:"error,omitzero"`
	ExitCode    *int          `json:"exitCode,omitzero"`
	Signal      string        `json:"signal,omitzero"`
	CPUMicros   int64         `json:"cpu,omitzero"`
	MaxRSSBytes int64         `json:"maxRssBytes,omitzero"` // 0 if it was not measured
	Message     []byte        `json:"message,omitzero"`
	// FinishedAtMillis is the real end of a prefetched job, on the clock of Progress.StartedAtMillis.
	FinishedAtMillis int64 `json:"finishedAt,omitzero"`

	// TerminatedChildren is the number of descendants that outlived the main
	// process and were sent a signal.
	TerminatedChildren int `json:"terminatedChildren,omitzero"`
}

// IsAborted reports whether the worker ended the run for a cause that allows no wait for storage.
func (o *Outcome) IsAborted() bool { return o.Disposition == Lost || o.Disposition == Interrupted }

// Report finishes a run, and carries its remaining output.
type Report struct {
	Progress
	Outcome

	// WholeOutput is all retained output by ticket.Stream, including what has been sent. It is set only with UploadsResult.
	WholeOutput *[2]ticket.Output `json:"-"`
}

// FinishResponse is the response to a Report.
type FinishResponse struct {
	Applied bool `json:"counted"` // false if the token was stale, or every report was a duplicate
	Next    *Job `json:"next,omitzero"`
}
