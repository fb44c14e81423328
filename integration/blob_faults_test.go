package integration

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const (
	transferBytes = 300_000

	// The task "copy" copies and prints its input file, and then waits while the project has the file "gate".
	transferWorklist = `{
	  "echo": {"execFile": "echo"},
	  "cat":  {"execFile": "cat"},
	  "copy": {"execFile": "./copy.sh", "files": true}}`
)

var (
	transferScripts = map[string]string{
		"copy.sh": `cp "$WORKAHOLIC_INPUT_DIR/data" "$WORKAHOLIC_OUTPUT_DIR" && cat "$WORKAHOLIC_INPUT_DIR/data" && while [ -e gate ]; do sleep 0.02; done`,
	}
	transferText = repeatLine("transfer", transferBytes)
)

// encodeCopyJob returns a multipart request for the task "copy", with content as its file.
func encodeCopyJob(content string) (body, contentType string) {
	var buffer bytes.Buffer // writes to it cannot fail
	form := multipart.NewWriter(&buffer)
	_ = form.WriteField("ticketing", "true")
	_ = form.WriteField("data[taskName]", "copy")
	part, _ := form.CreateFormFile("files", "data")
	_, _ = io.WriteString(part, content)
	_ = form.Close()
	return buffer.String(), form.FormDataContentType()
}

func postCopyJob(p *harness.Project, content string) harness.Response {
	body, contentType := encodeCopyJob(content)
	return p.Post("/work/new", body, "Content-Type: "+contentType)
}

func submitCopyJob(p *harness.Project) string {
	return harness.Decode[harness.SubmitResponse](postCopyJob(p, transferText)).Ticket
}

// startPartialUpload sends most of a request, and returns once the store has its blob. abort closes the connection.
func startPartialUpload(t *testing.T, p *harness.Project, store *harness.BlobStore) (abort func()) {
	t.Helper()
	body, contentType := encodeCopyJob(transferText)
	remainder, remainderWriter := io.Pipe()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.URL+"/work/new",
		io.MultiReader(strings.NewReader(body[:transferBytes-1000]), remainder))
	require.NoError(t, err)
	request.Header.Set("Content-Type", contentType)
	blobCount := len(store.ListBlobs())
	go func() {
		if response, err := p.HTTP.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}()
	harness.WaitForValue(t, "the number of blobs", blobCount+1, func() int { return len(store.ListBlobs()) })
	return func() { _ = remainderWriter.CloseWithError(io.ErrClosedPipe) }
}

// requireCopyResult waits for the job, checks its stdout and its file, and deletes its ticket.
func requireCopyResult(t *testing.T, p *harness.Project, ticket string, expectedAttempt int) {
	t.Helper()
	record := p.WaitForSuccess(ticket)
	assert.Equal(t, expectedAttempt, record.Number)
	assertLargeText(t, transferText, record.Stdout, "stdout")
	assertLargeText(t, transferText, p.Get("/work/file?name=data&ticket="+ticket).Body, "the file")
	p.PostAction("delete", ticket).RequireOK()
}

func TestCrashDuringInputDownloadLeavesNoOrphans(t *testing.T) {
	t.Parallel()
	redis, store := harness.StartRedis(t), harness.NewBlobDirectory(t)
	p := harness.New(t, harness.Setup{Redis: redis, Worklist: transferWorklist, Scripts: transferScripts, Config: store.Config(nil)})
	listTempDirectories := p.UseTempDirectory()
	p.StartFront()
	boss := p.StartBoss()

	// crashDuringDownload replaces the input's blob with a named pipe, on which the worker blocks.
	crashDuringDownload := func(crash func()) string {
		waitForEmptyStore(t, store)
		harness.WaitUntil(t, "the removal of earlier directories", func() bool { return len(listTempDirectories()) == 0 })
		p.PostTaskAction("pause", "copy").RequireOK()
		ticket := submitCopyJob(p)
		blobPath := store.ListBlobs()[0]
		require.NoError(t, os.Rename(blobPath, blobPath+".original"))
		require.NoError(t, syscall.Mkfifo(blobPath, 0o600))
		p.PostTaskAction("resume", "copy").RequireOK()
		harness.WaitUntil(t, "the job's directory", func() bool { return len(listTempDirectories()) > 0 })
		p.PostTaskAction("pause", "copy").RequireOK()
		crash()
		require.NoError(t, os.Rename(blobPath+".original", blobPath))
		p.PostTaskAction("resume", "copy").RequireOK()
		return ticket
	}
	killWorker := func() { harness.Kill(t, boss.WaitForWorkers(1)[0], syscall.SIGKILL) }
	killHost := func() {
		workerPID := boss.WaitForWorkers(1)[0]
		boss.Signal(syscall.SIGSTOP)
		harness.Kill(t, workerPID, syscall.SIGKILL)
		boss.Crash()
		boss = p.StartBoss()
	}
	requireCopyResult(t, p, crashDuringDownload(killWorker), 2)
	requireCopyResult(t, p, crashDuringDownload(killHost), 2)

	waitForEmptyStore(t, store)
	harness.WaitForValue(t, "the tickets' keys", "", func() string { return strings.Join(listTicketKeys(redis), " ") })
	boss.Stop()
	assert.Empty(t, store.ListBlobs())
	assert.Empty(t, listTempDirectories())
}

func TestInterruptedUploadLeavesNoBlob(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: transferWorklist, Scripts: transferScripts})
	up, store := p.StartUp(), p.DefaultBlobStore()

	abort := startPartialUpload(t, p, store)
	abort()
	waitForEmptyStore(t, store)

	abort = startPartialUpload(t, p, store)
	defer abort()
	harness.Kill(t, up.WaitForFrontPID(), syscall.SIGKILL)
	waitForEmptyStore(t, store)
	assert.Empty(t, p.ListRecords(""))
}

func TestStoreOutageDelaysOnlyJobsThatNeedIt(t *testing.T) {
	t.Parallel()
	store := harness.NewBlobDirectory(t)
	p := harness.New(t, harness.Setup{Worklist: transferWorklist, Scripts: transferScripts, Config: store.Config(harness.Config{"worker.number": 2})})
	p.StartUp()
	p.WriteFile("gate", "")
	heldTicket := submitCopyJob(p)
	harness.WaitForValue(t, "stdoutBytes", transferBytes, func() int { return p.GetRecord(heldTicket).StdoutBytes })
	p.PostTaskAction("pause", "copy").RequireOK()
	p.PostTaskAction("pause", "cat").RequireOK()
	fileTicket, inputTicket := submitCopyJob(p), p.SubmitJob(harness.Job{Task: "cat", Input: transferText})

	store.Stop()
	require.NoError(t, os.Remove(p.Path("gate")))
	p.PostTaskAction("resume", "copy").RequireOK()
	p.PostTaskAction("resume", "cat").RequireOK()
	p.WaitForBlockReason(fileTicket, "storage")
	p.WaitForBlockReason(inputTicket, "storage")
	postCopyJob(p, transferText).RequireError(http.StatusServiceUnavailable, "storage_unavailable")
	p.PostJob(harness.Job{Task: "cat", Input: transferText}).RequireError(http.StatusServiceUnavailable, "storage_unavailable")
	assert.Equal(t, "small\n", p.RunJob("echo", "small").Stdout)
	assert.Equal(t, "assigned", p.GetStatus(heldTicket))

	store.Start()
	requireCopyResult(t, p, heldTicket, 1)
	requireCopyResult(t, p, fileTicket, 1)
	assertLargeText(t, transferText, p.WaitForSuccess(inputTicket).Stdout, "stdout")
	p.PostAction("delete", inputTicket).RequireOK()
	waitForEmptyStore(t, store)
}

func TestUploadDoesNotFillDiskOfPrivateRedis(t *testing.T) {
	t.Parallel()
	p := startOnSmallDisk(t)
	p.ReplaceFile("worklist.json", transferWorklist)
	p.WriteScript("copy.sh", transferScripts["copy.sh"])
	harness.WaitForValue(t, "the task", "copy", func() string { return p.GetTask("copy").Name })
	p.fillDisk(10 * mebibyte)

	p.assertNamesDisk(postCopyJob(p.Project, strings.Repeat("x", 9*mebibyte)).RequireError(http.StatusServiceUnavailable, "storage_unavailable"))
	harness.WaitUntil(t, "the deletion of the partial blob", func() bool { return p.getFreeBytes() > 9*mebibyte })
	requireCopyResult(t, p.Project, submitCopyJob(p.Project), 1)
	p.assertRedisNeverExited()
}

func TestCrashDuringOutputUploadLeavesNoOrphans(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{
		Worklist: `{"write": {"execFile": "./write.sh", "files": {"maxSize": "5gb"}}}`,
		// The first attempt's sparse file takes seconds to upload.
		Scripts: map[string]string{"write.sh": `truncate -s "$((WORKAHOLIC_ATTEMPT == 1 ? 4000000000 : 3))" "$WORKAHOLIC_OUTPUT_DIR/data"`},
	})
	listTempDirectories := p.UseTempDirectory()
	up, store := p.StartUp(), p.DefaultBlobStore()
	workerPID := up.WaitForWorkers(1)[0]
	ticket := p.Submit("write")
	harness.WaitUntil(t, "the upload", func() bool { return len(store.ListBlobs()) == 1 })
	harness.Kill(t, workerPID, syscall.SIGKILL)

	assert.Equal(t, 2, p.WaitForSuccess(ticket).Number)
	assert.Equal(t, "\x00\x00\x00", p.Get("/work/file?name=data&ticket="+ticket).Body)
	p.PostAction("delete", ticket).RequireOK()
	waitForEmptyStore(t, store)
	assert.Empty(t, listTempDirectories())
}
