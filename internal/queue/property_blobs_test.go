package queue

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/gomodule/redigo/redis"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// The actions and invariants of the blob store. Each file's content is its name, which is unique.

const maxFileBytes = 100

var (
	deferredOutcome = protocol.Outcome{Disposition: protocol.Deferred}

	largeInput  = []byte(buildText(ticket.MaxInlineBytes + 1))
	largeStdout = "out" + buildText(largeOutputLimit+1000) // it begins as in newProgress; each run prints a prefix
)

// resultState identifies a ticket's result. checkResultBlobs reads it again after a change, or after a cleanup of blobs.
type resultState struct {
	ticketID             uuid.UUID
	status               ticket.Status
	attempt, stdoutBytes int
	result               modelResult
}

func (s *simulation) attachStore() {
	s.verifiedResults = map[resultState]bool{}
	s.store = &memoryStore{blobs: map[string]*memoryBlob{}}
	s.queue.SetBlobStore(s.store)
	s.queue.sendCommand("HSET", s.queue.keys.metadataKey(), "blobStore", "test")
}

func drawStoreOutage(t *rapid.T) bool { return drawOneOf(t, "storeOutage", false, false, false, true) }

// drawLiveRun is drawRun with a bias toward the runs whose token is current.
func (s *simulation) drawLiveRun(t *rapid.T) protocol.Run {
	running := filterTickets(s.model.tickets, (*modelTicket).isRunning)
	if len(running) == 0 || drawOneOf(t, "isAnyRun", false, false, false, true) {
		return s.drawRun(t)
	}
	drawn := drawRecent(t, "running ticket", running)
	return protocol.Run{Ticket: drawn.id, Token: drawn.token}
}

// uploadFile returns an open upload with one file.
func (s *simulation) uploadFile(t *rapid.T) (*Upload, *ticket.FileSet) {
	upload, err := s.queue.CreateUpload(t.Context())
	require.NoError(t, err)
	writer, name := blobstore.NewFileSetWriter(upload.BlobID, upload, maxFileBytes), s.newToken()
	require.NoError(t, writer.AddFile(name, strings.NewReader(name)))
	files, err := writer.Commit()
	require.NoError(t, err)
	return upload, &files
}

// submitBlobJobs submits a batch that shares an uploaded file, and whose jobs may have large inputs or followers.
func (s *simulation) submitBlobJobs(t *rapid.T) {
	upload, files := s.uploadFile(t)
	jobs := rapid.SliceOfN(rapid.Custom(drawSubmission), 1, 3).Draw(t, "jobs")
	for i := range jobs {
		job := &jobs[i]
		job.IdempotencyKey = ""
		job.Followed = job.KeepRecord
		switch drawOneOf(t, "blobs", "files", "input", "both", "keyed input") {
		case "files":
			job.Files = files
		case "input":
			job.Input = largeInput
		case "both":
			job.Files, job.Input = files, largeInput
		default:
			job.Input, job.IdempotencyKey = largeInput, "large"
		}
	}
	if jobs[0].Files == nil && drawStoreOutage(t) {
		s.store.runWithOutage(true, func() { require.ErrorIs(t, s.queue.Submit(t.Context(), jobs), apierror.StorageUnavailable) })
	} else {
		s.sendJobs(t, jobs)
	}
	switch drawOneOf(t, "uploadEnd", "close", "close twice", "crash") {
	case "close":
		upload.Close()
	case "close twice":
		upload.Close()
		upload.Close()
	default:
		upload.stopRenewing()
	}
}

// reportLargeResult sends a large result in a renewal or a finish, or streams it, or moves it and crashes before the finish.
func (s *simulation) reportLargeResult(t *rapid.T) {
	run, size := s.drawLiveRun(t), drawOneOf(t, "size", ticket.MaxInlineBytes+1, len(largeStdout))
	reports := newTextReports(run, ticket.Stdout, 0, largeStdout[:size], drawOneOf(t, "outcome", allOutcomes...))
	running := s.model.findByRun(run)
	switch drawOneOf(t, "call", "finish", "finish", "renew", "stream", "crash") {
	case "stream":
		expectedErr := errStaleRun
		if running != nil {
			s.model.holdForStore(running)
			running.result.isInBlob, expectedErr = true, nil
		}
		output := mergeChunks(ticket.Output{}, ticket.Stdout, reports[0].Output, largeOutputLimit)
		layout := protocol.ResultLayout{OutputLimit: largeOutputLimit, StdoutBytes: output.EndOffset()}
		require.ErrorIs(t, s.queue.StoreResult(t.Context(), run, layout, strings.NewReader(output.Text())), expectedErr)
	case "finish":
		for range drawOneOf(t, "sendCount", 1, 2) {
			s.store.runWithOutage(drawStoreOutage(t), func() { s.finishLargeResult(t, reports) })
		}
		s.processExpiredTimers(t)
	case "renew":
		if running != nil {
			s.model.extendLease(running)
		}
		_, err := s.queue.Renew(t.Context(), reports[0].Progress)
		require.NoError(t, err)
	default:
		if running != nil {
			running.result.isInBlob = true
		}
		reports[0].Outcome = failedOutcome
		_, err := s.queue.moveReportedResult(t.Context(), &reports[0])
		require.NoError(t, err)
	}
}

func (s *simulation) finishLargeResult(t *rapid.T, reports []protocol.Report) {
	report := &reports[0]
	running := s.model.findByRun(report.Run)
	response, err := s.queue.Finish(t.Context(), reports, nil)
	if running != nil && !running.result.isInBlob {
		isAborted := running.stopReason != "" || report.Disposition == protocol.Lost || report.Disposition == protocol.Interrupted
		isDiscarded := report.Disposition == protocol.Succeeded && !running.keepRecord && s.model.tasks[running.taskName].onEnd == ""
		if s.store.isUnavailable && !isAborted && !isDiscarded {
			require.ErrorIs(t, err, apierror.StorageUnavailable)
			s.model.holdForStore(running)
			return
		}
		running.result.isInBlob = !s.store.isUnavailable
	}
	require.NoError(t, err)
	require.Equal(t, s.model.applyReports(reports), response.Applied)
}

func (s *simulation) storeOutputFiles(t *rapid.T) {
	run, name, hasOutage := s.drawLiveRun(t), s.newToken(), drawStoreOutage(t)
	var expectedErr error
	switch running := s.model.findByRun(run); {
	case hasOutage:
		expectedErr = apierror.StorageUnavailable
	case running == nil:
		expectedErr = errStaleRun
	default:
		running.result.fileName = name
	}
	addFile := func(sink blobstore.FileSink) error { return sink.AddFile(name, strings.NewReader(name)) }
	s.store.runWithOutage(hasOutage, func() { require.ErrorIs(t, s.queue.StoreFiles(t.Context(), run, maxFileBytes, addFile), expectedErr) })
}

// repeatClaimDuringStoreOutage repeats a claim, so that the model knows which ticket is deferred.
func (s *simulation) repeatClaimDuringStoreOutage(t *rapid.T) {
	readers := filterTickets(s.model.tickets, func(t *modelTicket) bool { return t.isRunning() && t.input.isInBlob })
	running := drawRecent(t, "running ticket with an input blob", readers)
	s.store.runWithOutage(true, func() { require.Nil(t, s.queue.claimJob(running.token, "", running.taskName)) })
	s.model.endRun(running, deferredOutcome)
	s.processExpiredTimers(t)
}

// processBlobs runs the cleanup. Afterwards each blob must be counted, or wait for another attempt to delete it.
func (s *simulation) processBlobs(t *rapid.T) {
	s.store.runWithOutage(drawStoreOutage(t), func() { s.drainBlobWork(t) })
	countedIDs, err := redis.Strings(s.queue.sendCommand("HKEYS", s.queue.keys.prefix+"blobs"), nil)
	require.NoError(t, err)
	unusedIDs, err := redis.Strings(s.queue.sendCommand("ZRANGE", s.queue.keys.prefix+"unusedBlobs", 0, -1), nil)
	require.NoError(t, err)
	require.ElementsMatch(t, append(countedIDs, unusedIDs...), slices.Collect(maps.Keys(s.store.blobs)))
}

func (s *simulation) drainBlobWork(t *rapid.T) {
	clear(s.verifiedResults)
	for hasMore := true; hasMore; {
		var err error
		hasMore, err = s.queue.ProcessBlobs(t.Context())
		require.True(t, err == nil || s.store.isUnavailable, "ProcessBlobs: %v", err)
	}
}

func requireContent(t *rapid.T, expected string, reader io.ReadCloser, err error) {
	require.NoError(t, err)
	content, err := io.ReadAll(reader)
	require.NoError(t, err)
	require.Equal(t, expected, string(content))
}

// checkInputBlobs checks the input and the input file of a claimed job.
func (s *simulation) checkInputBlobs(t *rapid.T, expected *modelTicket, job *protocol.Job) {
	require.Empty(t, s.store.missingBlobIDs)
	if expected.input.isInBlob && expected.successorDepth == 0 {
		require.True(t, slices.Equal(largeInput, job.Input), "the input of %v", expected)
	}
	if expected.input.fileName == "" {
		require.Empty(t, job.InputFiles)
		return
	}
	require.Len(t, job.InputFiles, 1)
	manifest := job.InputFiles[0].Manifest
	reader, err := s.queue.OpenInput(t.Context(), job.Run, ticket.BlobRange{BlobID: manifest.BlobID, Length: manifest.Offset})
	requireContent(t, expected.input.fileName, reader, err)
}

// checkResultBlobs checks the stdout and the output file of a ticket. summary is its listed record.
func (s *simulation) checkResultBlobs(t *rapid.T, expected *modelTicket, summary *ticket.Record) {
	size := int(summary.StdoutBytes)
	require.True(t, size > ticket.MaxInlineBytes || !expected.result.isInBlob, "%v has %d bytes of stdout", expected, size)
	state := resultState{expected.id, expected.status, expected.attempt, size, expected.result}
	if size <= ticket.MaxInlineBytes && expected.result.fileName == "" || s.verifiedResults[state] {
		return
	}
	s.verifiedResults[state] = true
	record, err := s.queue.GetRecord(t.Context(), expected.id)
	require.NoError(t, err)
	require.Empty(t, s.store.missingBlobIDs)
	validTexts := []string{truncateText(largeStdout[:size], newProgress(protocol.Run{}).OutputLimit), truncateText(largeStdout[:size], largeOutputLimit)}
	require.True(t, slices.Contains(validTexts, ticket.NilToZero(record.Stdout)), "the stdout of %v", expected)
	if expected.result.fileName == "" {
		require.Empty(t, record.Files)
		return
	}
	files, err := s.queue.GetOutputFiles(t.Context(), expected.id)
	require.NoError(t, err)
	require.Equal(t, record.Files, files.Files)
	_, contentRange, _ := files.FindFile(expected.result.fileName)
	reader, err := s.queue.OpenBlob(t.Context(), contentRange)
	requireContent(t, expected.result.fileName, reader, err)
}

func truncateText(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[workaholic: %d bytes were cut here; see outputLimit]\n%s", text[:limit/2], len(text)-limit, text[len(text)-limit/2:])
}

// checkAllBlobsAreDeleted runs the cleanup when the timers ask for it. The last ticket was deleted at minutes.
func (s *simulation) checkAllBlobsAreDeleted(t *rapid.T, minutes int) {
	s.queue.setClockWithoutOutage(minutes + 1)
	if s.queue.runTimers().HasBlobWork {
		s.drainBlobWork(t)
	}
	require.Empty(t, s.store.missingBlobIDs)
	require.Empty(t, slices.Collect(maps.Keys(s.store.blobs)))
}
