package integration

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const deliveryWorklist = `{
	"produce":  {"execFile": "./produce.sh", "files": true, "messageFile": true},
	"consume":  {"execFile": "./consume.sh", "files": {"maxSize": "1kb"}},
	"print":    {"execFile": "sh", "args": ["-c", "cat ${WORKAHOLIC_DEPENDENCIES_FILE:-/dev/null}"]},
	"resident": {"execFile": "python3", "args": ["-c", "import json, sys\nfor line in sys.stdin:\n job = json.loads(line)\n print(json.dumps({'ticket': job['ticket'], 'message': [len(d['message']) for d in job.get('dependencies', [])]}))"],
	             "resident": true, "prefetch": 8},
	"remote":   {"remote": true}
}`

var deliverySetup = harness.Setup{Worklist: deliveryWorklist, Scripts: map[string]string{
	"produce.sh": `cd "$WORKAHOLIC_OUTPUT_DIR"; exec >"$WORKAHOLIC_MESSAGE_FILE"; eval "$1"`,
	"consume.sh": `cat "$WORKAHOLIC_DEPENDENCIES_FILE"; cp -R "$WORKAHOLIC_INPUT_DIR/." "$WORKAHOLIC_OUTPUT_DIR"`,
}}

// submitJobWithDependencies submits a job of task that runs after dependencies, whatever their outcome, and returns its ticket.
func submitJobWithDependencies(p *harness.Project, task string, dependencies ...string) string {
	data := map[string]any{"taskName": task, "dependsOn": dependencies, "runIf": "always"}
	return harness.Decode[harness.SubmitResponse](p.Post("/work/new", map[string]any{"data": data})).Ticket
}

// produceLongMessage returns the ticket of a finished job whose message is a text of length bytes.
func produceLongMessage(p *harness.Project, length int) string {
	return p.RunJob("produce", fmt.Sprintf(`head -c %d /dev/zero | tr '\0' x`, length)).Ticket
}

func formatSuccessLine(ticket, message string) string {
	return `{"name":null,"ticket":"` + ticket + `","status":"end","reason":null,"exitCode":0,"message":` + message + "}\n"
}

func TestDependentGetsResultsAndFiles(t *testing.T) {
	runWithBothWorkerKinds(t, deliverySetup, func(t *testing.T, p *harness.Project, _ *harness.BlobStore, start func() *harness.Process) {
		listTempDirectories := p.UseTempDirectory()
		start()
		assert.Empty(t, p.RunJob("print").Stdout)
		first := p.Submit("produce", `mkdir d; echo 1 >d/a; printf '{\n"rows": 3\n}\n'`)
		failed := p.Submit("produce", `echo 2 >b; exit 3`)
		firstLine := formatSuccessLine(first, `{"rows":3}`)
		failedLine := `{"name":null,"ticket":"` + failed + `","status":"error","reason":"exit","exitCode":3,"message":null}` + "\n"
		record := p.WaitForSuccess(submitJobWithDependencies(p, "consume", failed, first, failed))
		assert.Equal(t, failedLine+firstLine, record.Stdout)
		assertOutputFiles(t, p, record.Ticket, map[string]string{first + "/d/a": "1\n", failed + "/b": "2\n"})

		batch := slices.Repeat([]map[string]any{{"taskName": "print", "dependsOn": []string{failed}}}, 600)
		skipped := harness.Decode[struct {
			Tickets []string `json:"tickets"`
		}](p.Post("/work/batch", map[string]any{"data": batch})).Tickets
		var expectedLines strings.Builder
		for _, ticket := range skipped {
			expectedLines.WriteString(`{"name":null,"ticket":"` + ticket + `","status":"error","reason":"skipped","exitCode":null,"message":null}` + "\n")
		}
		assertLargeText(t, expectedLines.String(), p.WaitForSuccess(submitJobWithDependencies(p, "print", skipped...)).Stdout, "three pages")

		large := p.Submit("produce", "head -c 1023 /dev/zero >large")
		assert.Contains(t, p.WaitForFailure(submitJobWithDependencies(p, "consume", first, large), "spawn").Error, "files.maxSize of 1024 bytes")

		form := "--b\r\nContent-Disposition: form-data; name=data\r\n\r\n" + `{"taskName": "consume", "dependsOn": ["` + first + `"]}` +
			"\r\n--b\r\nContent-Disposition: form-data; name=files; filename=" + first + "\r\n\r\nx\r\n--b--\r\n"
		conflicting := harness.Decode[harness.SubmitResponse](p.Send(http.MethodPost, "/work/new", form, "Content-Type: multipart/form-data; boundary=b"))
		assert.Contains(t, p.WaitForFailure(conflicting.Ticket, "spawn").Error, "rename the file or the dependency")

		long, short := produceLongMessage(p, 900_000), produceLongMessage(p, 5)
		p.PostTaskAction("pause", "resident").RequireOK()
		prefetched := []string{
			submitJobWithDependencies(p, "resident", short), p.Submit("resident"), submitJobWithDependencies(p, "resident", long, short, produceLongMessage(p, 800_000)), p.Submit("resident"),
		}
		p.PostTaskAction("resume", "resident").RequireOK()
		for i, expected := range []string{"[5]", "[]", "[900000, 5, 800000]", "[]"} {
			assert.JSONEq(t, expected, string(p.WaitForSuccess(prefetched[i]).Message))
		}
		assert.Empty(t, listTempDirectories())
	})
}

func TestDependentKeepsItsInputsThroughDeletionRetryAndOutage(t *testing.T) {
	runWithBothWorkerKinds(t, deliverySetup, func(t *testing.T, p *harness.Project, store *harness.BlobStore, start func() *harness.Process) {
		start()
		deleted := p.RunJob("produce", "echo 1 >a; echo 1").Ticket
		marker := filepath.Join(t.TempDir(), "marker")
		retried := p.RunJob("produce", "if mkdir "+marker+"; then echo 2 >b; echo 2; else echo 3 >c; echo 3; fi").Ticket
		p.PostTaskAction("pause", "consume").RequireOK()
		dependent := submitJobWithDependencies(p, "consume", deleted, retried)
		p.WaitForBlockReason(dependent, "paused")
		p.PostAction("delete", deleted).RequireOK()
		p.PostAction("retry", retried).RequireOK()
		assert.Equal(t, "3", string(p.WaitForSuccess(retried).Message))

		store.Stop()
		p.PostTaskAction("resume", "consume").RequireOK()
		p.WaitForBlockReason(dependent, "storage")
		store.Start()
		record := p.WaitForSuccess(dependent)
		assert.Equal(t, 1, record.Number)
		assert.Equal(t, formatSuccessLine(deleted, "1")+formatSuccessLine(retried, "2"), record.Stdout)
		assertOutputFiles(t, p, dependent, map[string]string{deleted + "/a": "1\n", retried + "/b": "2\n"})
	})
}

func TestDependentGetsItsInputsAgainAfterItsWorkerIsLost(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: deliveryWorklist, Scripts: map[string]string{
		"produce.sh": deliverySetup.Scripts["produce.sh"],
		"consume.sh": `[ $WORKAHOLIC_ATTEMPT = 2 ] || { echo $PPID; exec sleep 60; }; ` + deliverySetup.Scripts["consume.sh"],
	}})
	p.StartUp()
	dependency := p.Submit("produce", "echo 1 >a")
	dependent := submitJobWithDependencies(p, "consume", dependency)
	last := submitJobWithDependencies(p, "print", dependent)
	var workerPID int
	_, err := fmt.Fscan(p.FollowOutput(dependent), &workerPID)
	require.NoError(t, err)
	harness.Kill(t, workerPID, syscall.SIGKILL)
	assert.Equal(t, formatSuccessLine(dependent, "null"), p.WaitForSuccess(last).Stdout)
	assertOutputFiles(t, p, dependent, map[string]string{dependency + "/a": "1\n"})
}

func TestJobOfAnotherUserReadsItsDependenciesFile(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: fmt.Sprintf(`{
		"first":     {"execFile": "true"},
		"user":      {"execFile": "sh", "args": ["-c", %[1]q], "options": {"uid": 4242, "gid": 4242, "cwd": "/"}},
		"container": {"execFile": "sh", "args": ["-c", %[1]q], "options": {"uid": 4242}, "container": {"image": %[2]q, "network": "none"}}
	}`, `cat "$WORKAHOLIC_DEPENDENCIES_FILE"`, harness.Image), Env: []string{"TMPDIR="}})
	p.UsePodman()
	p.StartUp()
	first := p.Submit("first")
	for _, task := range []string{"user", "container"} {
		assert.Equal(t, formatSuccessLine(first, "null"), p.WaitForSuccess(submitJobWithDependencies(p, task, first)).Stdout, task)
	}
}

func TestRemoteJobGetsItsDependenciesWithinTheLimit(t *testing.T) {
	t.Parallel()
	p := harness.New(t, deliverySetup)
	store := harness.NewBlobDirectory(t)
	p.Configure(store.Config(nil))
	p.StartUp()
	short, long := produceLongMessage(p, 1), produceLongMessage(p, 1_000_000)
	submitJobWithDependencies(p, "remote", short)
	expected := `{"argument": [], "dependencies": [` + formatSuccessLine(short, `"x"`) + `]}`
	job := p.WaitForRemoteJob("remote")
	assert.JSONEq(t, expected, string(job.InputData))
	assert.JSONEq(t, expected, string(harness.Decode[harness.RemoteJob](p.Get("/api/tasks/"+job.TaskID)).InputData))
	p.ReportResult(job, "IN_PROGRESS")
	assert.JSONEq(t, expected, string(p.WaitForRemoteJob("remote").InputData))

	longTickets := []string{long}
	for range 8 {
		longTickets = append(longTickets, produceLongMessage(p, 1_000_000))
	}
	oversized := submitJobWithDependencies(p, "remote", longTickets...)
	require.Empty(t, p.Poll("remote", "timeout=30000"))
	assert.Contains(t, p.WaitForFailure(oversized, "spawn").Error, "over a remote job's limit of 8388608 bytes")

	deferred := submitJobWithDependencies(p, "remote", long)
	store.Stop()
	assert.Empty(t, p.Poll("remote", "timeout=30000"))
	store.Start()
	job = p.WaitForRemoteJob("remote")
	assert.Equal(t, deferred, job.Ticket)
	assert.Zero(t, job.RetryCount)
}

func TestOutdatedThinWorkerLeavesDependentsToCurrentOnes(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	p.StartThinFront("*")
	worker := p.WithCredential(harness.WorkToken)
	worker.Post("/api/worker/publish", `{"source": "s", "tasks": {"a": {}, "b": {}}}`)
	const current = `"supportsFiles": true, "supportsDependencies": true, `
	claimTicket := func(token, capabilities, tasks string) string {
		body := `{"token": "` + token + `", "worker": "w", ` + capabilities + `"groups": [{"tasks": [` + tasks + `]}]}`
		var response struct {
			Job struct {
				Ticket string `json:"ticket"`
			} `json:"job"`
		}
		require.NoError(t, json.Unmarshal([]byte(worker.Post("/api/worker/claim", body).Body), &response))
		return response.Job.Ticket
	}
	dependency := p.Submit("a")
	require.Equal(t, dependency, claimTicket("w/0", current, `"a"`))
	worker.Post("/api/worker/finish", `{"report": {"ticket": "`+dependency+`", "token": "w/0", "verdict": "succeeded", "exitCode": 0}}`)
	dependents := []string{submitJobWithDependencies(p, "a", dependency), submitJobWithDependencies(p, "a", dependency)}
	for range dependents {
		assert.Empty(t, claimTicket("w/1", "", `"a"`))
	}
	assert.Equal(t, p.Submit("a"), claimTicket("w/1", "", `"a"`))
	assert.Equal(t, dependents[0], claimTicket("w/2", current, `"a"`), "a group that was registered before")
	assert.Equal(t, dependents[1], claimTicket("w/3", current, `"a", "b"`), "a new group")
	assert.Equal(t, 1, p.GetRecord(dependents[0]).Number)

	path := "/api/worker/dependencies?ticket=" + dependents[0]
	assert.JSONEq(t, `{"dependencies": [{"result": `+formatSuccessLine(dependency, "null")+`}]}`, worker.Get(path+"&lease=w/2").Body)
	assert.JSONEq(t, `{"dependencies": []}`, worker.Get(path+"&lease=w/2&index=1").Body)
	worker.Get(path+"&lease=w/2&index=-1").RequireError(http.StatusBadRequest, "bad_request")
	worker.Get(path+"&lease=w/3").RequireError(http.StatusNotFound, "not_found")
	p.Get(path+"&lease=w/2").RequireError(http.StatusNotFound, "not_found")
}

func TestDocumentedFanInExampleWorks(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: readDocsExample(t, "dependencies.md", "json")})
	p.StartUp()
	runDocsScript(t, p, "dependencies.md")
	for _, region := range []string{"north", "south", "west"} {
		assert.Equal(t, "SALES IN THE "+strings.ToUpper(region)+"\n", p.ReadFile(region+"/upper.txt"))
	}
}

func TestStepWithoutFilesIgnoresTheFilesOfItsRun(t *testing.T) {
	runWithBothWorkerKinds(t, harness.Setup{Worklist: `{
		"plain": {"execFile": "true"},
		"copy":  {"execFile": "cp", "files": true, "args": ["{inputDir}/a", "{outputDir}/b"]},
		"check": {"execFile": "cmp", "files": true, "args": ["{inputDir}/a", "{inputDir}/second/b"]},
		"flow":  {"steps": [{"name": "first", "taskName": "plain"}, {"name": "second", "taskName": "copy", "dependsOn": ["first"]},
		                    {"name": "third", "taskName": "check", "dependsOn": ["first", "second"]}]}
	}`}, func(t *testing.T, p *harness.Project, _ *harness.BlobStore, start func() *harness.Process) {
		start()
		p.WaitForSuccess(submitWithInputFiles(p, "flow", map[string]string{"a": "content"}))
	})
}

func TestReleasedThinWorkerRunsJobsBehindADependent(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{Worklist: `{"print": {"execFile": "sh", "args": ["-c", "cat ${WORKAHOLIC_DEPENDENCIES_FILE:-/dev/null}"]}}`})
	p.StartThinFront("*")
	p.UseReleasedBinary()
	releasedBoss := p.StartThinBoss()
	dependency := p.RunJob("print").Ticket
	dependent := submitJobWithDependencies(p, "print", dependency)
	p.RunJob("print")
	assert.Equal(t, "queue", p.GetStatus(dependent))
	releasedBoss.Stop()
	p.UseCurrentBinary()
	p.StartThinBoss()
	assert.Equal(t, formatSuccessLine(dependency, "null"), p.WaitForSuccess(dependent).Stdout)
}
