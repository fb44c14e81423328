package integration

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// s3Error is an error response of S3.
type s3Error struct {
	status int
	code   string
}

var s3AccessDenied = &s3Error{http.StatusForbidden, "AccessDenied"}

// restrictedStore imitates S3 for credentials that have only s3:GetObject. As the API reference of HeadObject
// and GetObject specifies, a missing object gets 403, and the response to HEAD has no error code.
// Its only object is job_1.zip. It also serves a container's credentials at /role.
type restrictedStore struct {
	url             string
	forcedError     atomic.Pointer[s3Error]
	isPublic        atomic.Bool
	isRoleAvailable atomic.Bool
}

func startRestrictedStore(t *testing.T) *restrictedStore {
	store := &restrictedStore{}
	archive := buildZip(t, newRunScriptEntry("echo ran"))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Contains(t, []string{http.MethodGet, http.MethodHead}, r.Method)
		failure := store.forcedError.Load()
		isAllowed := store.isPublic.Load() || r.Header.Get("Authorization") != ""
		if failure == nil && (!isAllowed || r.URL.Path != "/jobs/job_1.zip") {
			failure = s3AccessDenied
		}
		switch {
		case r.URL.Path == "/role" && store.isRoleAvailable.Load():
			fmt.Fprintf(w, `{"AccessKeyId": "id", "SecretAccessKey": "secret", "Expiration": %q}`, time.Now().Add(time.Hour).Format(time.RFC3339))
		case r.URL.Path == "/role":
			w.WriteHeader(http.StatusInternalServerError)
		case failure != nil:
			w.WriteHeader(failure.status)
			fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", failure.code) // net/http omits the body for HEAD
		default:
			w.Header().Set("ETag", `"1"`)
			http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(archive))
		}
	}))
	t.Cleanup(server.Close)
	store.url = server.URL
	return store
}

// newProject returns a project whose only source of credentials is the store's /role, on loopback.
// With AWS_CONTAINER_CREDENTIALS_FULL_URI set, the provider does not use the instance metadata service.
func (s *restrictedStore) newProject(t *testing.T) *harness.Project {
	p := harness.New(t, harness.Setup{Worklist: anyVersionWorklist, Config: harness.Config{
		"bundles.endpoint": s.url, "bundles.bucket": "jobs", "worker.number": 1,
	}})
	p.Env = []string{
		"AWS_ACCESS_KEY_ID=", "AWS_ACCESS_KEY=", "AWS_SECRET_ACCESS_KEY=", "AWS_SECRET_KEY=", "AWS_PROFILE=",
		"AWS_CONFIG_FILE=" + p.Path("aws-config"), "AWS_SHARED_CREDENTIALS_FILE=" + p.Path("aws-credentials"),
		"AWS_WEB_IDENTITY_TOKEN_FILE=", "AWS_CONTAINER_AUTHORIZATION_TOKEN=", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=", "AWS_CONTAINER_CREDENTIALS_FULL_URI=" + s.url + "/role",
	}
	return p
}

func TestCachedBundleDoesNotRunAfterStoreRefusesIt(t *testing.T) {
	t.Parallel()
	store := startRestrictedStore(t)
	store.isRoleAvailable.Store(true)
	p := store.newProject(t)
	p.StartUp()
	for expectedError, failure := range map[string]*s3Error{
		"without s3:ListBucket": s3AccessDenied,
		"have not expired":      {http.StatusBadRequest, "ExpiredToken"},
		"no such zip":           {http.StatusNotFound, "NoSuchKey"},
	} {
		store.forcedError.Store(nil)
		assert.Equal(t, "ran\n", p.RunJob("job").Stdout)
		store.forcedError.Store(failure)
		assert.Contains(t, p.WaitForFailure(p.Submit("job"), "spawn").Error, expectedError)
	}

	outage := &s3Error{http.StatusServiceUnavailable, "SlowDown"}
	store.forcedError.Store(outage)
	assert.Contains(t, p.WaitForFailure(p.Submit("job"), "spawn").Error, "cannot reach the store", "an outage must not restore a refused bundle")
	store.forcedError.Store(nil)
	p.RunJob("job")
	store.forcedError.Store(outage)
	assert.Equal(t, "ran\n", p.RunJob("job").Stdout)
}

func TestFailedCredentialLookupIsNamed(t *testing.T) {
	t.Parallel()
	store := startRestrictedStore(t)
	p := store.newProject(t)
	causes := []string{"credential lookup failed", "AWS_ACCESS_KEY_ID", `AWS profile "default"`, "IAM role: 500"}
	assertCommandFailed(t, p.Run("check"), append(causes, "aws-credentials: no such file")...)

	p.WriteFile("aws-credentials", "[default]\nsecret-without-a-key\n")
	p.StartUp()
	record := p.WaitForFailure(p.Submit("job"), "spawn")
	for _, cause := range causes {
		assert.Contains(t, record.Error, cause)
	}
	assert.NotContains(t, record.Error, "secret-without-a-key")

	store.isRoleAvailable.Store(true)
	assert.Equal(t, "ran\n", p.RunJob("job").Stdout, "the next job must repeat the lookup")
}

func TestPublicBucketNeedsNoCredentials(t *testing.T) {
	t.Parallel()
	store := startRestrictedStore(t)
	store.isPublic.Store(true)
	p := store.newProject(t)
	mustRun(t, p, "check")
	p.StartUp()
	assert.Equal(t, "ran\n", p.RunJob("job").Stdout)
	store.forcedError.Store(s3AccessDenied)
	assert.Contains(t, p.WaitForFailure(p.Submit("job"), "spawn").Error, "denies unsigned requests")
}

func TestCheckNeedsOnlyGetObjectPermission(t *testing.T) {
	t.Parallel()
	store := startRestrictedStore(t)
	store.isRoleAvailable.Store(true)
	p := store.newProject(t)
	assert.Contains(t, runAndGetStdout(t, p, "check"), "bundle store passed")
	for expectedError, failure := range map[string]*s3Error{
		"job_1.zip: the store denies access (AccessDenied); the credentials need s3:GetObject": s3AccessDenied,
		"(InvalidAccessKeyId); check the AWS credentials":                                      {http.StatusForbidden, "InvalidAccessKeyId"},
		"clock":          {http.StatusForbidden, "RequestTimeTooSkewed"},
		"bundles.region": {http.StatusMovedPermanently, "PermanentRedirect"},
	} {
		store.forcedError.Store(failure)
		assertCommandFailed(t, p.Run("check"), expectedError)
	}
	mustRun(t, p, "check", "--front-only")

	store.forcedError.Store(nil)
	p.WriteFile("worklist.json", `{"echo": {"execFile": "echo"}}`)
	result := p.Run("check")
	assert.Zero(t, result.Code)
	assert.Contains(t, result.Stderr, "s3:GetObject cannot be verified")
}

func TestCheckNamesWhatBundleStoreLacks(t *testing.T) {
	t.Parallel()
	store := harness.StartStore(t)
	p := harness.New(t, harness.Setup{Worklist: anyVersionWorklist, Config: store.Config(nil)})
	result := p.Run("check")
	assert.Zero(t, result.Code)
	assert.Contains(t, result.Stderr, "Warning: cannot get the bundle job_1.zip: there is no such zip")
	objects, err := os.ReadDir(filepath.Dir(store.Path("job_1.zip")))
	require.NoError(t, err)
	assert.Empty(t, objects)
	store.Put("job_1.zip", buildZip(t, newRunScriptEntry("true")))
	assert.Contains(t, runAndGetStdout(t, p, "check"), "bundle store passed")

	for expectedError, overrides := range map[string]harness.Config{
		"check bundles.access_key":   {"bundles.access_key": "unknown"},
		"and bundles.secret_key":     {"bundles.secret_key": "incorrect"},
		`no such bucket; create "no`: {"bundles.bucket": "nonexistent"},
	} {
		p.Configure(store.Config(overrides))
		assertCommandFailed(t, p.Run("check"), expectedError)
	}
	p.Configure(store.Config(nil))
	store.Crash()
	assertCommandFailed(t, p.Run("check"), "cannot reach the store at bundles.endpoint "+strings.TrimPrefix(store.URL, "http://"))
}
