package integration

import (
	"crypto/sha256"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// storedOutputFile is an item of a record's files.
type storedOutputFile struct {
	Name   string `json:"name"`
	Size   int    `json:"size"`
	SHA256 string `json:"sha256"`
}

// runWithBothWorkerKinds runs test with a direct worker and with a thin one.
func runWithBothWorkerKinds(t *testing.T, setup harness.Setup, test func(t *testing.T, p *harness.Project, store *harness.BlobStore, start func() *harness.Process)) {
	t.Parallel()
	for _, kind := range []string{"direct", "thin"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, setup)
			store := harness.NewBlobDirectory(t)
			p.Configure(store.Config(nil))
			test(t, p, store, func() *harness.Process {
				if kind == "direct" {
					return p.StartUp()
				}
				p.StartThinFront("*")
				return p.StartThinBoss()
			})
		})
	}
}

// submitWithInputFiles submits a job of task with the given contents by file name, and returns its ticket.
func submitWithInputFiles(p *harness.Project, task string, contents map[string]string) string {
	var body strings.Builder
	form := multipart.NewWriter(&body)
	_ = form.WriteField("ticketing", "true")
	_ = form.WriteField("data[taskName]", task)
	for name, content := range contents {
		part, _ := form.CreateFormFile("files", name)
		_, _ = io.WriteString(part, content)
	}
	_ = form.Close()
	return harness.Decode[harness.SubmitResponse](p.Send(http.MethodPost, "/work/new", body.String(), "Content-Type: "+form.FormDataContentType())).Ticket
}

// assertOutputFiles asserts that the files of ticket are exactly the expected contents by name.
func assertOutputFiles(t *testing.T, p *harness.Project, ticket string, expected map[string]string) {
	t.Helper()
	var expectedFiles []storedOutputFile
	for name, content := range expected {
		expectedFiles = append(expectedFiles, storedOutputFile{Name: name, Size: len(content), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))})
		assertLargeText(t, content, p.Get("/work/file?ticket="+ticket+"&name="+url.QueryEscape(name)).Body, name)
	}
	assert.ElementsMatch(t, expectedFiles, harness.Decode[struct {
		Files []storedOutputFile `json:"files"`
	}](p.Get("/work/result?ticket="+ticket)).Files)
}

func TestJobDirectoriesCarryRegularFilesWithinLimits(t *testing.T) {
	runWithBothWorkerKinds(t, harness.Setup{
		Worklist: `{
			"copy":  {"execFile": "cp", "files": true, "args": ["-R", "{inputDir}/.", "{outputDir}"]},
			"shell": {"execFile": "./shell.sh", "files": {"maxSize": "1kb"}},
			"retry": {"execFile": "./shell.sh", "files": true, "retryCount": 1, "retryDelaySeconds": 0},
			"cat":   {"execFile": "cat", "outputLimit": 8000000}
		}`,
		Scripts: map[string]string{"shell.sh": `cd "$WORKAHOLIC_OUTPUT_DIR" && eval "$1"`},
	}, func(t *testing.T, p *harness.Project, store *harness.BlobStore, start func() *harness.Process) {
		listTempDirectories := p.UseTempDirectory()
		start()
		assertOutputFiles(t, p, p.RunJob("shell", `mkdir empty && ls -A "$WORKAHOLIC_INPUT_DIR"`).Ticket, nil)
		assert.Contains(t, p.WaitForFailure(p.Submit("shell", "echo >a; head -c 1024 /dev/zero >b"), "failed").Error, "files.maxSize of 1024 bytes")
		assert.Contains(t, p.WaitForFailure(p.Submit("shell", "touch $(seq 1001)"), "failed").Error, "limit of 1,000 files")
		assert.Empty(t, store.ListBlobs())
		p.RunJob("shell", "touch $(seq 999); head -c 1024 /dev/zero >last")

		failed := p.Submit("shell", `mkdir d; echo 1 >'d/a
"%é'; ln -s /etc/passwd file_link; ln -s d directory_link; mkfifo fifo; exit 3`)
		p.WaitForFailure(failed, "exit")
		assertOutputFiles(t, p, failed, map[string]string{"d/a\n\"%é": "1\n"})
		assertOutputFiles(t, p, p.RunJob("retry", `[ $WORKAHOLIC_ATTEMPT = 2 ] || { echo >first; exit 1; }`).Ticket, nil)
		assertOutputFiles(t, p, p.RunJob("shell", `cd ..; rmdir output; ln -s /etc output`).Ticket, nil)

		large := strings.Repeat("0123456789", 500_000)
		for _, contents := range []map[string]string{{"large": large + large, "empty": "", "d/small": "x"}, {"empty": ""}} {
			assertOutputFiles(t, p, p.WaitForSuccess(submitWithInputFiles(p, "copy", contents)).Ticket, contents)
		}
		assertLargeText(t, large, p.WaitForSuccess(p.SubmitJob(harness.Job{Task: "cat", Input: large})).Stdout, "stdout")
		assert.Empty(t, listTempDirectories())
	})
}

func TestJobWithFilesOutlastsStoreOutage(t *testing.T) {
	runWithBothWorkerKinds(t, harness.Setup{
		Worklist: `{
			"read":  {"execFile": "cp", "files": true, "args": ["{inputDir}/a", "{outputDir}"]},
			"write": {"execFile": "./write.sh", "files": true, "responseTimeoutSeconds": 2}
		}`,
		Scripts: map[string]string{"write.sh": `echo "$WORKAHOLIC_ATTEMPT" >"$WORKAHOLIC_OUTPUT_DIR/attempt"`},
	}, func(t *testing.T, p *harness.Project, store *harness.BlobStore, start func() *harness.Process) {
		listTempDirectories := p.UseTempDirectory()
		boss := start()
		submitHeldJob := func() string {
			ticket := p.Submit("write")
			harness.WaitUntil(t, "the worker to hold the files", func() bool {
				return strings.Contains(p.ReadLogs(), "task=write ticket="+ticket+" error")
			})
			return ticket
		}
		p.PostTaskAction("pause", "read").RequireOK()
		deferred := submitWithInputFiles(p, "read", map[string]string{"a": "content"})
		store.Stop()
		p.PostTaskAction("resume", "read").RequireOK()
		p.WaitForBlockReason(deferred, "storage")

		cancelled := submitHeldJob()
		p.PostAction("cancel", cancelled).RequireOK()
		p.WaitForFailure(cancelled, "cancelled")
		held := submitHeldJob()
		store.Start()
		p.WaitForSuccess(held)
		assertOutputFiles(t, p, held, map[string]string{"attempt": "1\n"})
		assert.Equal(t, 1, p.WaitForSuccess(deferred).Number)
		assertOutputFiles(t, p, deferred, map[string]string{"a": "content"})

		p.PostTaskAction("pause", "read").RequireOK()
		missing := submitWithInputFiles(p, "read", map[string]string{"a": "to be deleted"})
		for _, path := range store.ListBlobs() {
			if content, _ := os.ReadFile(path); strings.HasPrefix(string(content), "to be deleted") {
				require.NoError(t, os.Remove(path))
			}
		}
		p.PostTaskAction("resume", "read").RequireOK()
		assert.Contains(t, p.WaitForFailure(missing, "spawn").Error, "the blob store does not have it")

		store.Stop()
		submitHeldJob()
		boss.Stop()
		assert.Empty(t, listTempDirectories())
	})
}

func TestJobOfAnotherUserOwnsItsFilesAndReturnsNoOthers(t *testing.T) {
	t.Parallel()
	script := `cd "$WORKAHOLIC_INPUT_DIR"; echo 2 >>d/a; mv d "$WORKAHOLIC_OUTPUT_DIR"`
	p := harness.New(t, harness.Setup{Worklist: fmt.Sprintf(`{
		"user":      {"execFile": "sh", "args": ["-ec", %[1]q], "files": true, "options": {"uid": 4242, "gid": 4242, "cwd": "/"}},
		"container": {"execFile": "sh", "args": ["-ec", %[1]q], "files": true, "options": {"uid": 4242}, "container": {"image": %[2]q, "network": "none"}},
		"link":      {"execFile": "sh", "args": ["-c", "echo $WORKAHOLIC_OUTPUT_DIR; cd $WORKAHOLIC_OUTPUT_DIR; until [ -e foreign ]; do sleep 0.02; done"],
		              "files": true, "options": {"uid": 4242, "gid": 4242, "cwd": "/"}}
	}`, script, harness.Image), Env: []string{"TMPDIR="}})
	p.UsePodman()
	p.StartUp()
	for _, task := range []string{"user", "container"} {
		ticket := p.WaitForSuccess(submitWithInputFiles(p, task, map[string]string{"d/a": "1\n"})).Ticket
		assertOutputFiles(t, p, ticket, map[string]string{"d/a": "1\n2\n"})
	}

	ticket := p.Submit("link")
	line, err := p.FollowOutput(ticket).ReadString('\n')
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(line, "/var/tmp/"), line)
	require.NoError(t, os.WriteFile(filepath.Join(strings.TrimSpace(line), "foreign"), []byte("the worker's"), 0o600))
	assert.Contains(t, p.WaitForFailure(ticket, "failed").Error, `"foreign" does not belong to options.uid 4242`)
	assertOutputFiles(t, p, ticket, nil)
}

func TestJobDirectoriesAreRemovedAfterCrash(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"hold": {"execFile": "./hold.sh", "files": true}}`, Env: []string{"TMPDIR="}})
	up := p.StartUp()
	job := p.StartBlockedJob("hold")
	listDirectories := func() []string { paths, _ := filepath.Glob("/var/tmp/workaholic-*" + job.Ticket + "*"); return paths }
	first := listDirectories()
	require.Len(t, first, 1)
	harness.Kill(t, job.WaitForRun(1).Worker, syscall.SIGKILL)
	worker := job.WaitForRun(2).Worker
	assert.NoDirExists(t, first[0])

	harness.Kill(t, worker, syscall.SIGSTOP)
	up.Signal(syscall.SIGSTOP)
	harness.Kill(t, worker, syscall.SIGKILL)
	up.Crash()
	p.StartUp()
	job.Release()
	p.WaitForSuccess(job.Ticket)
	assert.Empty(t, listDirectories())
}

func TestThinFileEndpointsNeedSupportAndTheLease(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Config: harness.Config{"storage.directory": "store"}})
	p.StartThinFront("*")
	worker := p.WithCredential(harness.WorkToken)
	worker.Post("/api/worker/publish", `{"source": "s", "tasks": {"plain": {}, "files": {"files": {"maxBytes": 100}}}}`)
	ticket, plain := submitWithInputFiles(p, "files", map[string]string{"a": "content"}), p.Submit("plain")
	const claim = `"worker": "w", "groups": [{"tasks": ["files"]}, {"tasks": ["files", "plain"]}]}`
	assert.Contains(t, worker.Post("/api/worker/claim", `{"token": "w/1", `+claim).Body, plain)
	manifest := harness.Decode[map[string]struct {
		InputFiles []map[string]string `json:"inputFiles"`
	}](worker.Post("/api/worker/claim", `{"token": "w/2", "supportsFiles": true, `+claim))["job"].InputFiles[0]["manifest"]

	blobID, _, _ := strings.Cut(manifest, ":")
	inputPath, filesPath := "/api/worker/input?range="+blobID+":0:7", "/api/worker/files?maxBytes=2"
	run := "&lease=w/2&ticket=" + ticket
	assert.Equal(t, "content", worker.Get(inputPath+run).Body)
	worker.Get(inputPath+"&lease=w/1&ticket="+plain).RequireError(http.StatusNotFound, "not_found")
	p.Get(inputPath+run).RequireError(http.StatusNotFound, "not_found")
	p.Post(filesPath+run, "\n").RequireError(http.StatusNotFound, "not_found")
	worker.Post(filesPath+run, "a\n3\r\nabc\r\n0\r\n\n").RequireError(http.StatusRequestEntityTooLarge, "too_large")
	worker.Post(filesPath+run, "a\n2\r\nab\r\n0\r\n").RequireError(http.StatusBadRequest, "bad_request")
	worker.Post(filesPath+run, "..\n0\r\n\n").RequireError(http.StatusBadRequest, "bad_request")
	worker.Post(filesPath+run, "a\n2\r\nab\r\n0\r\n\n").RequireOK()
}
