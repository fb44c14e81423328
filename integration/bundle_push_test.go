package integration

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

func TestBundlePushUploadsDirectoryOrZip(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	p := harness.New(t, harness.Setup{Worklist: anyVersionWorklist, Config: store.Config(harness.Config{"bundles.prefix": "team/etl"})})
	p.WriteFile("build/run.sh", `"${0%/*}/link"`)
	p.WriteScript("build/bin/tool", "echo packed")
	require.NoError(t, os.Symlink("bin/tool", p.Path("build/link")))
	result := p.Run("bundle", "push", "build", "job", "1")
	assert.Zero(t, result.Code)
	assert.Empty(t, result.Stderr, "no progress bar without a terminal")
	p.StartUp()
	assert.Equal(t, "packed\n", p.RunJob("job").Stdout)

	archive := buildZip(t, newRunScriptEntry("echo zipped"), zipEntry{name: "data", content: generateRandomData(17 << 20)}) // uploaded in two parts
	p.WriteFile("job.zip", string(archive))
	controller, terminal, err := pty.Open()
	require.NoError(t, err)
	defer controller.Close()
	push := p.NewCommand("bundle", "push", "job.zip", "job", "2")
	push.Stderr = terminal
	var stdout strings.Builder
	push.Stdout = &stdout
	require.NoError(t, push.Start())
	require.NoError(t, terminal.Close())
	terminalOutput, _ := io.ReadAll(controller) // reading a closed pseudo-terminal returns EIO
	require.NoError(t, push.Wait(), string(terminalOutput))
	assert.Regexp(t, `job_2\.zip.*done`, string(terminalOutput))
	assert.Contains(t, stdout.String(), fmt.Sprintf("%x", sha256.Sum256(archive)))
	stored, err := os.ReadFile(store.Path("team/etl/job_2.zip"))
	require.NoError(t, err)
	assert.Equal(t, sha256.Sum256(archive), sha256.Sum256(stored))
}

func TestBundlePushReportsInvalidBundleOrStore(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	p := harness.New(t, harness.Setup{Config: store.Config(nil)})
	p.WriteFile("good.zip", string(buildZip(t, newRunScriptEntry("true"))))
	p.WriteFile("link.zip", string(buildZip(t, zipEntry{name: "out", content: "../out", mode: fs.ModeSymlink})))
	push := func(path, version string) harness.Result { return p.Run("bundle", "push", path, "job", version) }
	assertCommandFailed(t, push("absent", "1"), "absent", "no such file")
	assertCommandFailed(t, push("config.json", "1"), "corrupt")
	assertCommandFailed(t, push(t.TempDir(), "1"), "contains no file")
	assertCommandFailed(t, push("link.zip", "1"), "outside its directory")
	assertCommandFailed(t, push("good.zip", "../1"), "../1", "letters")

	p.Configure(harness.Config{"bundles.secret_key": "not-the-secret"})
	denied := push("good.zip", "1")
	assertCommandFailed(t, denied, "denies access")
	assert.NotContains(t, denied.Stderr, "not-the-secret")
	p.Configure(store.Config(harness.Config{"bundles.bucket": "absent"}))
	assertCommandFailed(t, push("good.zip", "1"), "no such bucket")
	assert.NoFileExists(t, store.Path("job_1.zip"))
	assertCommandFailed(t, harness.New(t, harness.Setup{Worklist: anyVersionWorklist}).Run("check"), "bundles.bucket")
}

// Each source is given keys, so that the credential chain never reaches a cloud metadata service.
func TestBundleStoreUsesAWSCredentialChain(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	p := harness.New(t, harness.Setup{Worklist: anyVersionWorklist, Config: store.Config(harness.Config{"bundles.access_key": nil, "bundles.secret_key": nil})})
	p.WriteFile("build/run.sh", "echo signed")
	p.WriteFile("credentials", fmt.Sprintf("[ci]\naws_access_key_id = %s\naws_secret_access_key = %s\n", harness.StoreAccessKey, harness.StoreSecretKey))
	p.Env = []string{"AWS_ACCESS_KEY_ID=", "AWS_ACCESS_KEY=", "AWS_SECRET_ACCESS_KEY=", "AWS_SECRET_KEY=", "AWS_PROFILE=ci", "AWS_SHARED_CREDENTIALS_FILE=" + p.Path("credentials")}
	// If a source fails nevertheless, these variables direct the last one to the test's own store.
	isolationEnv := []string{"AWS_WEB_IDENTITY_TOKEN_FILE=", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=", "AWS_CONTAINER_CREDENTIALS_FULL_URI=" + store.URL}
	p.Env = append(p.Env, isolationEnv...)
	mustRun(t, p, "bundle", "push", "build", "job", "1")

	p.Env = append([]string{"AWS_ACCESS_KEY_ID=" + harness.StoreAccessKey, "AWS_SECRET_ACCESS_KEY=" + harness.StoreSecretKey, "AWS_SESSION_TOKEN="}, isolationEnv...)
	p.StartUp()
	assert.Equal(t, "signed\n", p.RunJob("job").Stdout)
	assert.NotContains(t, p.ReadLogs(), harness.StoreSecretKey)
}
