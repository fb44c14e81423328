package queue

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
	"workaholic/internal/protocol"
	"workaholic/internal/queue/queuetest"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

const largeOutputLimit = 100_000

// blobFixture is a fixture with a directory store and the tasks "a", which has the given policy, and "b".
type blobFixture struct {
	fixture
	directory string
}

func newBlobFixture(t *testing.T, policy worklist.Policy) blobFixture {
	policy.ResponseTimeoutSeconds = 30
	tasks := map[string]*worklist.Definition{"a": {Policy: policy}, "b": {Policy: worklist.Policy{ResponseTimeoutSeconds: 30}}}
	f := blobFixture{newFixture(t, queuetest.StartRedis(t), tasks), t.TempDir()}
	f.SetBlobStore(blobstore.Directory{Path: f.directory})
	f.sendCommand("HSET", f.keys.metadataKey(), "blobStore", "test")
	return f
}

// countBlobs runs the cleanup, and returns the number of blobs that remain.
func (f blobFixture) countBlobs() int {
	if f.runTimers().HasBlobWork {
		_, err := f.ProcessBlobs(f.t.Context())
		require.NoError(f.t, err)
	}
	entries, err := filepath.Glob(filepath.Join(f.directory, "*", "*"))
	require.NoError(f.t, err)
	return len(entries)
}

// disconnectStore makes the store fail until restore is called.
func (f blobFixture) disconnectStore() (restore func()) {
	f.SetBlobStore(blobstore.Directory{Path: os.DevNull})
	return func() { f.SetBlobStore(blobstore.Directory{Path: f.directory}) }
}

func (f blobFixture) loadRecord(id uuid.UUID) *ticket.Record {
	record, err := f.GetRecord(f.t.Context(), id)
	require.NoError(f.t, err)
	return record
}

func newTextReports(run protocol.Run, stream ticket.Stream, offset int, text string, outcome protocol.Outcome) []protocol.Report {
	chunks := []protocol.Chunk{{Stream: stream, Offset: int64(offset), Bytes: []byte(text[offset:])}}
	return []protocol.Report{{Run: run, OutputLimit: largeOutputLimit, Output: chunks, Outcome: outcome}}
}

func buildText(size int) string { return strings.Repeat("0123456789abcdefghijklm", size/23+1)[:size] }

func TestLargeResultReadsTheSameFromTheStore(t *testing.T) {
	f := newBlobFixture(t, worklist.Policy{})
	for _, size := range []int{70_000, largeOutputLimit, 250_001} {
		text := buildText(size)
		id := f.submitJob("a")
		job := f.claimJob(uuid.NewString(), "", "a")
		_, err := f.Renew(t.Context(), newTextReports(job.Run, ticket.Stdout, 0, text[:size-1000], succeededOutcome)[0].Progress)
		require.NoError(t, err)
		for range 2 { // the second call repeats one whose reply was lost
			_, err = f.Finish(t.Context(), newTextReports(job.Run, ticket.Stdout, size-2000, text, succeededOutcome), nil)
			require.NoError(t, err)
		}

		expected := text
		if size > largeOutputLimit {
			expected = text[:50_000] + "\n[workaholic: 150001 bytes were cut here; see outputLimit]\n" + text[size-50_000:]
		}
		record := f.loadRecord(id)
		require.Equal(t, expected, *record.Stdout)
		require.JSONEq(t, `"done"`, string(record.Message))
		require.NotContains(t, f.listPersistentKeys(), "out:"+string(id[:]))
		require.Equal(t, 1, f.countBlobs())
		require.NoError(t, f.Delete(t.Context(), id))
		require.Equal(t, 0, f.countBlobs())
	}
}

func TestSuccessorKeepsTheResultOfADeletedTicket(t *testing.T) {
	f := newBlobFixture(t, worklist.Policy{RetryCount: 1, OnError: "b"})
	text := buildText(80_000)
	id := f.submitJob("a")
	for _, token := range []string{"first", "second"} {
		_, err := f.Finish(t.Context(), newTextReports(f.claimJob(token, "", "a").Run, ticket.Stderr, 0, text, failedOutcome), nil)
		require.NoError(t, err)
	}
	require.Equal(t, text[len(text)-stderrTailBytes:], f.loadRecord(id).Attempts[0].Stderr)
	require.NoError(t, f.Delete(t.Context(), id))
	require.Equal(t, 1, f.countBlobs())

	successor := f.claimJob("successor", "", "b")
	require.Contains(t, string(successor.Input), text[len(text)-4096:])
	f.finishJob(successor, succeededOutcome)
	require.NoError(t, f.Delete(t.Context(), successor.Ticket))
	require.Equal(t, 0, f.countBlobs())
}

func TestResultOfALostRunMovesToTheStore(t *testing.T) {
	f := newBlobFixture(t, worklist.Policy{})
	text := buildText(80_000)
	id := f.submitJob("a")
	_, err := f.Renew(t.Context(), newTextReports(f.claimJob("owner/1", "", "a").Run, ticket.Stdout, 0, text, lostOutcome)[0].Progress)
	require.NoError(t, err)
	require.NoError(t, f.Recover(t.Context(), protocol.RecoverRequest{OwnerID: "owner", StartedToken: "*"}))
	require.Equal(t, 1, f.countBlobs())
	require.NotContains(t, f.listPersistentKeys(), "out:"+string(id[:]))
	require.Equal(t, text, *f.loadRecord(id).Stdout)
}

func TestStoreOutageDefersInputAndHoldsResult(t *testing.T) {
	f := newBlobFixture(t, worklist.Policy{})
	text := buildText(80_000)
	jobs := []ticket.Submission{{ID: uuid.New(), Task: "a", KeepRecord: true, Input: []byte(text)}}
	require.NoError(t, f.Submit(t.Context(), jobs))
	smallID := f.submitJob("a")

	restore := f.disconnectStore()
	require.ErrorIs(t, f.Submit(t.Context(), []ticket.Submission{{ID: uuid.New(), Task: "a", Input: []byte(text)}}), apierror.StorageUnavailable)
	require.Nil(t, f.claimJob("deferred", "", "a"))
	require.Equal(t, ticket.WaitingForStorage, f.loadRecord(jobs[0].ID).WaitingFor.Code)
	small := f.claimJob("small", "", "a")
	require.Equal(t, smallID, small.Ticket)
	_, err := f.Finish(t.Context(), newTextReports(small.Run, ticket.Stdout, 0, text, succeededOutcome), nil)
	require.ErrorIs(t, err, apierror.StorageUnavailable)
	require.Equal(t, ticket.Assigned, f.loadRecord(smallID).Status)

	restore()
	f.advanceClock(2 * time.Second)
	f.runTimers()
	job := f.claimJob("large", "", "a")
	require.Equal(t, text, string(job.Input))
	require.Equal(t, 1, job.Attempt)
}

func TestExpiredUploadIsDeletedAndCannotBeSubmitted(t *testing.T) {
	f := newBlobFixture(t, worklist.Policy{})
	upload, err := f.CreateUpload(t.Context())
	require.NoError(t, err)
	defer upload.Close()
	upload.stopRenewing()
	files, err := blobstore.NewFileSetWriter(upload.BlobID, upload, 1).Commit()
	require.NoError(t, err)
	require.Equal(t, 1, f.countBlobs())

	f.setClockWithoutOutage(1)
	f.runTimers()
	require.Equal(t, 0, f.countBlobs())
	call := &submitCall{jobs: []ticket.Submission{{ID: uuid.New(), Task: "a", Files: &files}}}
	catalog, err := f.GetCatalog(t.Context())
	require.NoError(t, err)
	job, err := encodeJob(&call.jobs[0], catalog.Tasks["a"], nil)
	require.NoError(t, err)
	call.catalog, call.encodedJobs = catalog, []encodedJob{job}
	f.submitBatcher.do(call, 1)
	require.ErrorIs(t, call.err, errUploadExpired)
}

func TestOutputFilesLastUntilTheNextAttempt(t *testing.T) {
	f := newBlobFixture(t, worklist.Policy{RetryCount: 1})
	id := f.submitJob("a")
	job := f.claimJob("first", "", "a")
	addFiles := func(sink blobstore.FileSink) error {
		require.NoError(t, sink.AddFile("one", strings.NewReader("1")))
		return sink.AddFile("directory/two", strings.NewReader("22"))
	}
	require.ErrorIs(t, f.StoreFiles(t.Context(), job.Run, 2, addFiles), apierror.TooLarge)
	require.NoError(t, f.StoreFiles(t.Context(), job.Run, 3, addFiles))
	f.finishJob(job, failedOutcome)

	files, err := f.GetOutputFiles(t.Context(), id)
	require.NoError(t, err)
	require.Equal(t, files.Files, f.loadRecord(id).Files)
	_, contentRange, _ := files.FindFile("directory/two")
	reader, err := f.OpenBlob(t.Context(), contentRange)
	require.NoError(t, err)
	var content bytes.Buffer
	_, err = io.Copy(&content, reader)
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	require.Equal(t, "22", content.String())
	require.Equal(t, 1, f.countBlobs())

	_, err = f.OpenInput(t.Context(), f.claimJob("second", "", "a").Run, contentRange)
	require.ErrorIs(t, err, apierror.NotFound)
	require.Equal(t, 0, f.countBlobs())
}

func TestStoreOutageKeepsTheProgressOfARemoteRun(t *testing.T) {
	f := newBlobFixture(t, worklist.Policy{})
	require.NoError(t, f.Submit(t.Context(), []ticket.Submission{{ID: uuid.New(), Task: "a", Input: []byte(buildText(80_000))}}))
	first := f.claimJob("remote:first", "", "a")
	_, err := f.Postpone(t.Context(), protocol.Report{Progress: newProgress(first.Run), Message: []byte("half")}, protocol.NewGroup([]string{"a"}, ""), 0)
	require.NoError(t, err)

	restore := f.disconnectStore()
	require.Nil(t, f.claimJob("remote:second", "", "a"))
	restore()
	f.advanceClock(2 * time.Second)
	f.runTimers()
	resumed := f.claimJob("remote:third", "", "a")
	require.Equal(t, first.Token, resumed.Token)
	require.Equal(t, "half", string(resumed.Message))
}
