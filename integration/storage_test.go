package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

const storeMismatchMessage = "storage does not match the blob store of this environment"

var blobSizedText = strings.Repeat("0123456789", 10_000)

// storeTwoBlobs runs a job whose input and output are in the blob store, and returns its ticket.
func storeTwoBlobs(p *harness.Project) string {
	return p.WaitForSuccess(p.SubmitJob(harness.Job{Task: "cat", Input: blobSizedText})).Ticket
}

func requireRejection(t *testing.T, result harness.Result, expected ...string) {
	t.Helper()
	require.Equal(t, 1, result.Code, result.Stdout+result.Stderr)
	for _, text := range expected {
		require.Contains(t, result.Stdout+result.Stderr, text)
	}
}

func copyDirectory(t *testing.T, source, destination string) {
	t.Helper()
	output, err := exec.Command("cp", "-Rp", source+"/.", destination).CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestRoleWithAnotherBlobStoreIsRejected(t *testing.T) {
	t.Parallel()
	redis, store, otherStore := harness.StartRedis(t), harness.NewBlobDirectory(t), harness.NewBlobDirectory(t)
	first := harness.New(t, harness.Setup{Redis: redis, Config: store.Config(nil)})
	front := first.StartFront()

	other := harness.New(t, harness.Setup{Redis: redis, Config: otherStore.Config(nil)})
	storeless := harness.New(t, harness.Setup{Redis: redis})
	for _, command := range []string{"check", "front", "boss", "up"} {
		requireRejection(t, other.Run(command), storeMismatchMessage, otherStore.Path, "role front on ")
		requireRejection(t, storeless.Run(command), storeMismatchMessage, "this role has no storage section")
	}
	assert.NoDirExists(t, filepath.Join(otherStore.Path, "default"))
	harness.New(t, harness.Setup{Redis: redis, Config: store.Config(nil)}).StartBoss().Stop()

	// With no blob and no running role, the store can be replaced, removed and added.
	front.Stop()
	other.StartUp().Stop()
	up := storeless.StartUp()
	requireRejection(t, first.Run("front"), storeMismatchMessage, "the environment runs without one")
	up.Stop()
	first.StartFront()
}

func TestBlobStoreMovesByCopying(t *testing.T) {
	t.Parallel()
	redis, store, newStore := harness.StartRedis(t), harness.NewBlobDirectory(t), harness.NewBlobDirectory(t)
	p := harness.New(t, harness.Setup{Redis: redis, Config: store.Config(nil)})
	up := p.StartUp()
	ticket := storeTwoBlobs(p)
	up.Stop()

	p.Configure(newStore.Config(nil))
	requireRejection(t, p.Run("up"), storeMismatchMessage, "tickets refer to 2 blobs")
	copyDirectory(t, store.Path, newStore.Path)
	p.StartUp()
	assert.Equal(t, blobSizedText, p.GetRecord(ticket).Stdout)
}

func TestRoleStartsWhileBlobStoreIsDown(t *testing.T) {
	t.Parallel()
	stores := map[string]func(testing.TB) *harness.BlobStore{"directory": harness.NewBlobDirectory, "bucket": harness.StartBlobBucket}
	for name, newStore := range stores {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := newStore(t)
			p := harness.New(t, harness.Setup{Config: store.Config(nil)})
			assert.Contains(t, p.Run("check").Stdout, "The blob store passed all checks.")
			up := p.StartUp()
			ticket := storeTwoBlobs(p)
			up.Stop()

			store.Stop()
			up = p.StartUp()
			assert.Equal(t, "small\n", p.RunJob("echo", "small").Stdout)
			message := p.PostJob(harness.Job{Task: "cat", Input: blobSizedText}).RequireError(503, "storage_unavailable")
			up.WaitForOutput("cannot verify the blob store")
			assert.Equal(t, 1, p.Run("check").Code)
			assert.NotContains(t, message+p.ReadLogs(), harness.StoreSecretKey)

			store.Start()
			assert.Equal(t, blobSizedText, p.GetRecord(ticket).Stdout)
			assert.Equal(t, blobSizedText, p.GetRecord(storeTwoBlobs(p)).Stdout)
		})
	}
}

func TestStorageCredentialsStayOutOfJobsAndErrors(t *testing.T) {
	t.Parallel()
	store := harness.StartBlobBucket(t)
	p := harness.New(t, harness.Setup{
		Worklist: `{"cat": {"execFile": "cat"}, "env": {"execFile": "printenv"}}`,
		Config:   store.Config(harness.Config{"storage.access_key": nil, "storage.secret_key": nil}),
		Env:      []string{"AWS_ACCESS_KEY_ID=" + harness.StoreAccessKey, "AWS_SECRET_ACCESS_KEY=" + harness.StoreSecretKey},
	})
	p.StartUp()
	storeTwoBlobs(p)
	assert.Len(t, store.ListBlobs(), 2)
	assert.NotContains(t, p.RunJob("env").Stdout, harness.StoreSecretKey)

	p.Env = []string{"WORKAHOLIC_STORAGE_ACCESS_KEY=" + harness.StoreAccessKey, "WORKAHOLIC_STORAGE_SECRET_KEY=wrong-secret"}
	result := p.Run("check")
	requireRejection(t, result, "cannot use the blob store", "check storage.access_key and storage.secret_key")
	assert.NotContains(t, result.Stderr, "wrong-secret")
}

func TestFilesNeedStorageWithSharedRedis(t *testing.T) {
	t.Parallel()
	const worklist, expected = `{"copy": {"execFile": "cp", "files": true}}`, `add the section "storage"`
	p := harness.New(t, harness.Setup{Redis: harness.StartRedis(t), Worklist: worklist})
	for _, command := range []string{"check", "front", "boss", "up"} {
		requireRejection(t, p.Run(command), `task "copy"`, expected)
	}

	p.WriteFile("worklist.json", harness.DefaultWorklist)
	up := p.StartUp()
	thin := harness.New(t, harness.Setup{Worklist: worklist})
	requireRejection(t, thin.Run("boss", "--front", p.URL), expected)
	p.ReplaceFile("worklist.json", worklist)
	up.WaitForOutput("keeping the last valid version")
	assert.Equal(t, "kept\n", p.RunJob("echo", "kept").Stdout)
}

func TestBackupOfStateDirRestoresTicketsAndBlobs(t *testing.T) {
	t.Parallel()
	p := harness.New(t, harness.Setup{})
	stateDir, backupDir := p.Path(".workaholic"), t.TempDir()
	up := p.StartUp()
	finished := storeTwoBlobs(p)
	queued := p.SubmitJob(harness.Job{Task: "cat", Input: blobSizedText, DelaySeconds: 3600})
	up.Stop()
	copyDirectory(t, stateDir, backupDir)

	// The backup also gets blobs that are newer than its Redis data, as a file system's replica may.
	up = p.StartUp()
	later := storeTwoBlobs(p)
	up.Stop()
	copyDirectory(t, filepath.Join(stateDir, "blobs"), filepath.Join(backupDir, "blobs"))

	require.NoError(t, os.RemoveAll(stateDir))
	copyDirectory(t, backupDir, stateDir)
	up = p.StartUp()
	countBlobs := func() int { return len(p.DefaultBlobStore().ListBlobs()) }
	harness.WaitForValue(t, "the number of blobs", 3, countBlobs)
	assert.Equal(t, blobSizedText, p.GetRecord(finished).Stdout)
	assert.Equal(t, "queue", p.GetStatus(queued))
	assert.Empty(t, p.GetStatus(later))
	up.Stop()

	// Without the data of Redis, no blob is needed.
	require.NoError(t, os.RemoveAll(filepath.Join(stateDir, "redis")))
	p.StartUp()
	harness.WaitForValue(t, "the number of blobs", 0, countBlobs)
}

func TestSweepKeepsBlobsOfAnotherRedisOrEnvironment(t *testing.T) {
	t.Parallel()
	store := harness.NewBlobDirectory(t)
	first := harness.New(t, harness.Setup{Config: store.Config(nil)})
	first.StartUp()
	ticket := storeTwoBlobs(first)

	otherEnvironment := harness.New(t, harness.Setup{Config: store.Config(harness.Config{"environment": "staging"})})
	otherEnvironment.StartUp()
	storeTwoBlobs(otherEnvironment)
	harness.New(t, harness.Setup{Config: store.Config(nil)}).StartUp().WaitForOutput("of another Redis")
	assert.Len(t, store.ListBlobs(), 4)
	assert.Equal(t, blobSizedText, first.GetRecord(ticket).Stdout)
}

func TestLiveBackupHasEveryBlobOfItsSnapshot(t *testing.T) {
	t.Parallel()
	redisDir, backupDir := t.TempDir(), t.TempDir()
	redis, store, backupStore := harness.StartRedis(t, "--dir", redisDir, "--appendonly", "no"), harness.NewBlobDirectory(t), harness.NewBlobDirectory(t)
	p := harness.New(t, harness.Setup{Redis: redis, Config: store.Config(nil)})
	p.StartUp()
	ticket := storeTwoBlobs(p)

	redis.Do("SET", keyPrefix+"keepBlobs", 1, "EX", 3600)
	redis.Do("SAVE")
	copyDirectory(t, redisDir, backupDir)
	p.PostAction("delete", ticket).RequireOK()
	harness.WaitUntil(t, "a call of the blob cleanup", func() bool {
		deadline, _ := redis.Do("ZSCORE", keyPrefix+"deadlines", "d").([]byte)
		dueAt, _ := strconv.ParseInt(string(deadline), 10, 64)
		return dueAt > time.Now().Add(2*time.Second).UnixMilli()
	})
	copyDirectory(t, store.Path, backupStore.Path)
	redis.Do("DEL", keyPrefix+"keepBlobs")

	restored := harness.New(t, harness.Setup{Redis: harness.StartRedis(t, "--dir", backupDir, "--appendonly", "no"), Config: backupStore.Config(nil)})
	restored.StartFront()
	assert.Equal(t, blobSizedText, restored.GetRecord(ticket).Stdout)
	waitForEmptyStore(t, store)
}
