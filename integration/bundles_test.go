package integration

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestBundleRunsRequestedVersionInFreshDirectory(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	first := buildZip(t, newRunScriptEntry(`echo one; ls -A; touch created; pwd >&2`))
	store.Put("job_1.zip", first)
	store.Put("job_2.zip", buildZip(t, newRunScriptEntry(`cat "${0%/*}/link"`),
		zipEntry{name: `data\two.txt`, content: "two\n"}, zipEntry{name: "link", content: "data/two.txt", mode: fs.ModeSymlink}))
	p := harness.New(t, harness.Setup{Config: store.Config(nil), Worklist: fmt.Sprintf(`{
	  "job":   {"execFile": "run.sh", "bundle": {"name": "job", "version": "1", "versions": "[\\d./]+", "sha256": "%X"}},
	  "fixed": {"execFile": "run.sh", "bundle": {"name": "job", "version": "1"}},
	  "echo":  {"execFile": "echo"}
	}`, sha256.Sum256(first))})
	listTempDirectories := p.UseTempDirectory()
	mustRun(t, p, "check")
	p.StartUp()

	firstRun := p.RunJob("job")
	secondRun := p.RunJob("job")
	assert.Equal(t, "one\n", firstRun.Stdout)
	assert.Equal(t, "one\n", secondRun.Stdout, "the directory must contain no file of the first job")
	assert.NotEqual(t, firstRun.Stderr, secondRun.Stderr)
	assert.EqualValues(t, 1, store.Downloads.Load())
	second := p.WaitForSuccess(submitVersion(p, "2"))
	assert.Equal(t, "two\n", second.Stdout)
	assert.Equal(t, "2", second.Version)
	assert.Empty(t, listTempDirectories())

	require.NoError(t, os.Remove(store.Path("job_1.zip")))
	require.NoError(t, os.Remove(store.Path("job_2.zip")))
	assert.Equal(t, "one\n", p.RunJob("job").Stdout, "a cached bundle with a checksum must not need the store")
	assert.Contains(t, p.WaitForFailure(submitVersion(p, "2"), "spawn").Error, "no such zip")

	for _, job := range []harness.Job{{Task: "job", Version: "x"}, {Task: "job", Version: "../1"}, {Task: "fixed", Version: "2"}, {Task: "echo", Version: "1"}} {
		response := p.PostJob(job)
		assert.Equal(t, http.StatusBadRequest, response.Status, "%+v", job)
		assert.Contains(t, response.Body, "version")
	}
}

func TestCancelKillsJVMOfTalendExport(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	store.Put("Orders_0.1.zip", buildTalendExport(t, `[ "$1" ] || exec echo loaded; echo $$ >"$1"; exec sleep 600`))
	p := harness.New(t, harness.Setup{
		Config:   store.Config(nil),
		Worklist: `{"orders": {"execFile": "Orders/Orders_run.sh", "bundle": {"name": "Orders", "version": "0.1"}}}`,
	})
	listTempDirectories := p.UseTempDirectory()
	p.StartUp()
	assert.Equal(t, "loaded\n", p.RunJob("orders").Stdout)

	ticket := p.Submit("orders", p.Path("java.pid"))
	javaPID := p.WaitForPID("java.pid")
	assert.Len(t, listTempDirectories(), 1)
	p.PostAction("cancel", ticket).RequireOK()
	p.WaitForFailure(ticket, "cancelled")
	assert.False(t, harness.IsAlive(javaPID))
	assert.Empty(t, listTempDirectories())
}

func TestInvalidBundleFailsWithSpawnError(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	p := harness.New(t, harness.Setup{
		Config:   store.Config(harness.Config{"bundles.cache_size": "1mb"}),
		Worklist: `{"job": {"execFile": "run.sh", "bundle": {"name": "job", "version": "sum", "versions": "\\w+", "sha256": "` + strings.Repeat("0", 64) + `"}}}`,
	})
	listTempDirectories := p.UseTempDirectory()
	p.StartUp()
	script := newRunScriptEntry("touch " + p.Path("escaped"))
	newSymlink := func(name, target string) zipEntry { return zipEntry{name: name, content: target, mode: fs.ModeSymlink} }
	corrupted := buildZip(t, zipEntry{name: "data", content: generateRandomData(5000)}, script)
	corrupted[2500]++
	for version, testCase := range map[string]struct {
		zip           []byte
		expectedError string
	}{
		"missing":   {nil, "no such zip"},
		"sum":       {buildZip(t, script), "checksum"},
		"text":      {[]byte("<html>Sign in</html>"), "corrupt"},
		"truncated": {buildZip(t, script)[:100], "corrupt"},
		"flipped":   {corrupted, "checksum error"},
		"other":     {buildZip(t, zipEntry{name: "Job/run.sh"}), "has no such file"},
		"large":     {buildZip(t, script, zipEntry{name: "data", content: generateRandomData(2 << 20)}), "bundles.cache_size"},
		"parent":    {buildZip(t, script, zipEntry{name: "../../../../../escaped"}), "outside its directory"},
		"absolute":  {buildZip(t, script, zipEntry{name: p.Path("escaped")}), "outside its directory"},
		"link":      {buildZip(t, script, newSymlink("out", p.Dir), zipEntry{name: "out/escaped"}), "outside its directory"},
		"chain":     {buildZip(t, script, newSymlink("here", "."), newSymlink("up", "here/..")), "outside its directory"},
		"bomb":      {buildZip(t, script, zipEntry{name: "zeros", content: strings.Repeat("0", 4<<20)}), "zip bomb"},
	} {
		if testCase.zip != nil {
			store.Put("job_"+version+".zip", testCase.zip)
		}
		record := p.WaitForFailure(submitVersion(p, version), "spawn")
		assert.Contains(t, record.Error, testCase.expectedError, version)
		assert.Contains(t, record.Error, version)
	}
	assert.NoFileExists(t, p.Path("escaped"))
	assert.Equal(t, globBundleCache(p, "job_other*/*"), globBundleCache(p, "*/*"), "only the valid zip must be cached")
	assert.Empty(t, listTempDirectories())
}

func TestConcurrentWorkersDownloadUncachedBundleOnce(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	store.Put("job_1.zip", buildZip(t, newRunScriptEntry(`wc -c <"${0%/*}/data"`), zipEntry{name: "data", content: generateRandomData(1 << 20)}))
	p := harness.New(t, harness.Setup{Worklist: anyVersionWorklist, Config: store.Config(harness.Config{"worker.number": 6})})
	p.StartUp()

	// The first download stalls until every worker is waiting for the bundle.
	store.Stalling.Store(true)
	first := p.Submit("job")
	harness.WaitForValue(t, "downloads", 1, store.Downloads.Load)
	var others []string
	for range 5 {
		others = append(others, p.Submit("job"))
		p.WaitForStatus(others[len(others)-1], "assigned")
	}
	store.Stalling.Store(false)
	p.PostAction("cancel", first).RequireOK()
	p.WaitForFailure(first, "cancelled")
	for _, ticket := range others {
		assert.Equal(t, "1048576\n", p.WaitForSuccess(ticket).Stdout)
	}
	assert.EqualValues(t, 2, store.Downloads.Load(), "one cancelled download, and one shared by the other jobs")
}

func TestKilledDownloadLeavesNoPartialBundle(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	store.Put("job_1.zip", buildZip(t, newRunScriptEntry("echo complete")))
	p := harness.New(t, harness.Setup{Worklist: anyVersionWorklist, Config: store.Config(nil)})
	up := p.StartUp()
	store.Stalling.Store(true)
	ticket := p.Submit("job")
	harness.WaitForValue(t, "downloads", 1, store.Downloads.Load)
	require.Len(t, globBundleCache(p, "*/part"), 1)

	store.Stalling.Store(false)
	harness.Kill(t, up.WaitForWorkers(1)[0], syscall.SIGKILL)
	record := p.WaitForSuccess(ticket)
	assert.Equal(t, "complete\n", record.Stdout)
	assert.Equal(t, 2, record.Number)
	assert.Empty(t, globBundleCache(p, "*/part"))
}

func TestBundleCacheDetectsReuploadAndSurvivesStoreOutage(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	store.Put("job_1.zip", buildZip(t, zipEntry{name: "word", content: "old"},
		newRunScriptEntry(`echo $$ >"$1.pid"; until [ -e "$1" ]; do sleep 0.05; done; cat "${0%/*}/word"`)))
	p := harness.New(t, harness.Setup{Worklist: anyVersionWorklist, Config: store.Config(harness.Config{"worker.number": 2})})
	up := p.StartUp()
	running := p.Submit("job", p.Path("release"))
	p.WaitForPID("release.pid")

	p.WriteFile("new/run.sh", `cat "${0%/*}/word"`)
	p.WriteFile("new/word", "new")
	mustRun(t, p, "bundle", "push", "new", "job", "1")
	assert.Equal(t, "new", p.RunJob("job").Stdout)
	p.WriteFile("release", "")
	assert.Equal(t, "old", p.WaitForSuccess(running).Stdout, "a running job keeps its files")

	store.Signal(syscall.SIGSTOP)
	assert.Equal(t, "new", p.RunJob("job").Stdout, "while the store hangs")
	store.Crash()
	up.Stop()
	p.StartUp()
	assert.Equal(t, "new", p.RunJob("job").Stdout, "while the store is down, and after a restart")
	assert.Contains(t, p.WaitForFailure(submitVersion(p, "2"), "spawn").Error, "cannot reach the store")

	store.Put("job_2.zip", buildZip(t, newRunScriptEntry("echo back")))
	store.Start()
	assert.Equal(t, "back\n", p.WaitForSuccess(submitVersion(p, "2")).Stdout)
}

func TestBundleCacheEvictsLeastRecentlyUsedUnlessInUse(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	for _, version := range []string{"in_use", "a", "b", "c"} {
		store.Put("job_"+version+".zip", buildZip(t, zipEntry{name: "data", content: generateRandomData(300 << 10)},
			newRunScriptEntry(`if [ "$1" ]; then echo $$ >"$1.pid"; until [ -e "$1" ]; do sleep 0.05; done; fi; test -s "${0%/*}/data"`)))
	}
	p := harness.New(t, harness.Setup{Worklist: anyVersionWorklist, Config: store.Config(harness.Config{"worker.number": 2, "bundles.cache_size": "1mb"})})
	p.StartUp()
	blocked := submitVersion(p, "in_use", p.Path("release"))
	p.WaitForPID("release.pid")
	for _, version := range []string{"a", "b", "a", "c", "a"} {
		p.WaitForSuccess(submitVersion(p, version))
	}
	assert.EqualValues(t, 4, store.Downloads.Load())
	assert.Len(t, globBundleCache(p, "*"), 3)
	assert.Empty(t, globBundleCache(p, "job_b.*"))
	p.WriteFile("release", "")
	p.WaitForSuccess(blocked)
}

func TestBundleRunsAsAnotherUser(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	store.Put("job_1.zip", buildZip(t, newRunScriptEntry(`touch mine && id -u`)))
	uid := os.Getuid()
	if uid == 0 {
		uid = 65534
	}
	p := harness.New(t, harness.Setup{
		Config:   store.Config(nil),
		Worklist: fmt.Sprintf(`{"job": {"execFile": "run.sh", "options": {"uid": %d}, "bundle": {"name": "job", "version": "1"}}}`, uid),
	})
	listTempDirectories := p.UseTempDirectory()
	p.StartUp()
	assert.Equal(t, fmt.Sprintln(uid), p.RunJob("job").Stdout)
	assert.Empty(t, listTempDirectories())
}

func TestKeepChildrenRetainsBundleAndWorkingDirectory(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	store.Put("job_1.zip", buildZip(t, newRunScriptEntry(`echo settings >mine
	  (until [ -e "$1/stop" ]; do sleep 0.05; done; cat mine >"$1/read") &`)))
	p := harness.New(t, harness.Setup{
		Redis: harness.StartRedis(t), Config: store.Config(nil),
		Worklist: `{"job": {"execFile": "run.sh", "keepChildren": true, "lingerSeconds": 0, "bundle": {"name": "job", "version": "1"}}}`,
	})
	listTempDirectories := p.UseTempDirectory()
	up := p.StartUp()
	p.RunJob("job", p.Dir)
	up.Stop() // completes the boss's cleanup

	require.Len(t, listTempDirectories(), 1)
	revision, err := os.Open(globBundleCache(p, "*/latest")[0])
	require.NoError(t, err)
	defer revision.Close()
	require.ErrorIs(t, syscall.Flock(int(revision.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK, "the cache entry must still be locked")

	p.WriteFile("stop", "")
	harness.WaitForValue(t, "the file content read by the child", "settings\n", func() string { return p.ReadFile("read") })
	harness.WaitUntil(t, "the directory to be removed after the last child exits", func() bool { return len(listTempDirectories()) == 0 })
}
