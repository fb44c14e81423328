package ticket

import (
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// batchKeySeparator separates a batch's idempotency key from a job's index. A user's key cannot contain it.
const batchKeySeparator = "\t"

// Submission is a job to be enqueued.
type Submission struct {
	ID             uuid.UUID
	Task           string
	Domain         string
	Request        Request
	Input          []byte
	Files          *FileSet // uploaded files; their upload must stay open until the job is submitted
	KeepRecord     bool     // whether the record is kept if the job succeeds
	Watched        bool     // whether the submitter waits for the result
	Followed       bool     // whether the submitter follows the output, and so needs that of every attempt
	Delay          time.Duration
	RunAt          Time
	IdempotencyKey string
	Priority       *int   // nil selects the task's priority
	Partition      string // as requested; a task's partition.key replaces it

	Labels    Labels
	Name      string // by which later jobs of its batch can depend on it
	DependsOn []Dependency
	RunIf     RunIf // "" is RunIfSuccess
	// DependencyError rejects the job unless its IdempotencyKey already has a ticket, which may have outlived a dependency.
	DependencyError error

	// BatchID, if set, becomes the label BatchLabelKey, unless Labels has that key or MaxLabels entries.
	// It does not distinguish requests with the same idempotency key.
	BatchID string

	// Skipped is set by the queue if onConflict is skip and ID has become that of an unfinished ticket.
	Skipped bool
	// Repeated is set by the queue if ID has become that of an earlier job with the same idempotency key.
	Repeated bool
}

// ListLabelPairs returns KEY=VALUE for each label that the job's ticket gets, sorted by key.
func (s *Submission) ListLabelPairs() []string {
	if s.BatchID == "" || len(s.Labels) >= MaxLabels {
		return s.Labels.FormatPairs()
	}
	labels := Labels{BatchLabelKey: s.BatchID}
	maps.Copy(labels, s.Labels)
	return labels.FormatPairs()
}

// SetBatchKey derives the job's idempotency key from batchKey and the job's index in its batch.
func (s *Submission) SetBatchKey(batchKey string, index int) {
	s.IdempotencyKey = batchKey + batchKeySeparator + strconv.Itoa(index)
}

// UserKey returns the idempotency key as the user supplied it, without the index that SetBatchKey appends.
func (s *Submission) UserKey() string { return GetUserKey(s.IdempotencyKey) }

// GetUserKey returns a stored idempotency key without the index that SetBatchKey appends.
func GetUserKey(storedKey string) string {
	key, _, _ := strings.Cut(storedKey, batchKeySeparator)
	return key
}
