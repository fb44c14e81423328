package queue

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"workaholic/internal/blobstore"
	"workaholic/internal/ticket"
)

// modelInput is what a ticket reads from the blob store when it starts.
type modelInput struct {
	isInBlob bool   // its input is large, or is the record of a ticket that had blobs
	fileName string // of its only input file, or ""
}

// modelResult is what the current attempt has in the blob store, apart from a result that moved after the ticket finished.
type modelResult struct {
	isInBlob bool
	fileName string // of its only output file, or ""
}

func newModelInput(job ticket.Submission) modelInput {
	input := modelInput{isInBlob: len(job.Input) > ticket.MaxInlineBytes}
	if job.Files != nil {
		input.fileName = job.Files.Files[0].Name
	}
	return input
}

// getDeadlineSeconds is getNextDeadline in seconds. The model rounds the wait for the store up to a minute.
func (m *model) getDeadlineSeconds(t *modelTicket) int {
	deadline := m.getNextDeadline(t)
	if t.status == ticket.Queued && t.waitReason == ticket.WaitingForStorage && deadline == t.dueAt {
		return deadline*secondsPerMinute - 1
	}
	return deadline * secondsPerMinute
}

// holdForStore applies a report that the blob store could not take.
func (m *model) holdForStore(t *modelTicket) {
	m.suspendTimeout(t)
	for _, leased := range m.listByToken(t.token) {
		m.extendLease(leased)
	}
}

var errStoreOutage = errors.New("the store is unavailable")

// memoryStore is a blobstore.Store for one goroutine.
type memoryStore struct {
	blobs          map[string]*memoryBlob
	isUnavailable  bool
	missingBlobIDs []string   // of the reads that found no committed blob
	deleteMutex    sync.Mutex // only deletions are concurrent
}

type memoryBlob struct {
	bytes.Buffer
	isCommitted bool
}

func (b *memoryBlob) Commit() error {
	b.isCommitted = true
	return nil
}

func (b *memoryBlob) Close() {}

func (s *memoryStore) Create(_ context.Context, blobID string) (blobstore.Writer, error) {
	s.blobs[blobID] = &memoryBlob{} // a failed request may still have had its effect
	if s.isUnavailable {
		return nil, errStoreOutage
	}
	return s.blobs[blobID], nil
}

func (s *memoryStore) Open(_ context.Context, blobRange ticket.BlobRange) (io.ReadCloser, error) {
	if s.isUnavailable {
		return nil, errStoreOutage
	}
	blob := s.blobs[blobRange.BlobID]
	if blob == nil || !blob.isCommitted {
		s.missingBlobIDs = append(s.missingBlobIDs, blobRange.BlobID)
		return nil, blobstore.ErrNotFound
	}
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(blob.Bytes()), blobRange.Offset, blobRange.Length)), nil
}

func (s *memoryStore) Delete(_ context.Context, blobID string) error {
	if s.isUnavailable {
		return errStoreOutage
	}
	s.deleteMutex.Lock()
	defer s.deleteMutex.Unlock()
	delete(s.blobs, blobID)
	return nil
}

// runWithOutage calls action, during which the store fails if hasOutage is true.
func (s *memoryStore) runWithOutage(hasOutage bool, action func()) {
	s.isUnavailable = hasOutage
	defer func() { s.isUnavailable = false }()
	action()
}
