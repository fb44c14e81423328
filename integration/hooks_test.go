package integration

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

const (
	hookPath         = "/hooks/deploy%20app%2F1.0"
	hookPayload      = "{\"ref\": \"refs/heads/é & more\",\n \"password\": \"other-secret\"}\n"
	gitLabSigningKey = "thirty-two bytes of signing key."
)

func computeHMAC(key, text string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// buildGitHubHeaders returns the headers of a GitHub delivery whose signature covers payload.
func buildGitHubHeaders(secret, payload, event, deliveryID string) []string {
	return []string{"X-Hub-Signature-256: sha256=" + hex.EncodeToString(computeHMAC(secret, payload)), "X-GitHub-Event: " + event, "X-GitHub-Delivery: " + deliveryID}
}

func buildGiteaHeaders(secret, payload, deliveryID string) []string {
	return []string{"X-Gitea-Signature: " + hex.EncodeToString(computeHMAC(secret, payload)), "X-Gitea-Event: push", "X-Gitea-Delivery: " + deliveryID}
}

// buildGitLabHeaders returns the headers of a GitLab delivery, signed with gitLabSigningKey. The
// first of its two signatures is invalid, as after a key rotation.
func buildGitLabHeaders(payload, deliveryID string, sentAt time.Time) []string {
	timestamp := strconv.FormatInt(sentAt.Unix(), 10)
	signature := base64.StdEncoding.EncodeToString(computeHMAC(gitLabSigningKey, deliveryID+"."+timestamp+"."+payload))
	return []string{"X-Gitlab-Event: Push Hook", "webhook-id: " + deliveryID, "webhook-timestamp: " + timestamp, "webhook-signature: v1,b2xk v1," + signature}
}

func startHookProject(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.New(t, harness.Setup{
		Worklist: `{"deploy app/1.0": {"execFile": "./deploy.sh"}}`,
		Scripts:  map[string]string{"deploy.sh": `echo "$WORKAHOLIC_EVENT"; cat`},
		Config: harness.Config{"front.password": "password-secret", "front.tokens": []harness.Config{
			newTokenConfig("forge", "submit", "deploy*"), newTokenConfig("reader", "read"), newTokenConfig("other", "submit", "other"),
			{"name": "example", "secret": "It's a Secret to Everybody", "scopes": []string{"submit"}},
			{"name": "signing", "secret": "whsec_" + base64.StdEncoding.EncodeToString([]byte(gitLabSigningKey)), "scopes": []string{"submit"}},
		}},
	})
	p.StartUp()
	return p
}

func TestHooksRunOncePerDelivery(t *testing.T) {
	t.Parallel()
	p := startHookProject(t)
	form := "payload=" + url.QueryEscape(hookPayload)
	multipart := "--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n--b--\r\n"
	legacyGitLabHeaders := []string{"X-Gitlab-Token: forge-secret", "X-Gitlab-Event: Note Hook", "X-Gitlab-Event-UUID: chain"}
	for name, testCase := range map[string]struct {
		body, event string
		headers     []string
	}{
		"GitHub":      {hookPayload, "push", buildGitHubHeaders("forge-secret", hookPayload, "push", "1")},
		"GitHub form": {form, "release", append(buildGitHubHeaders("forge-secret", form, "release", "2"), formContentTypeHeader)},
		"GitHub's documented example": {"Hello, World!", "push", []string{
			"X-Hub-Signature-256: sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17", "X-GitHub-Event: push", "X-GitHub-Delivery: 3",
		}},
		"Gitea":                {hookPayload, "push", buildGiteaHeaders("forge-secret", hookPayload, "4")},
		"Gitea form":           {form, "push", append(buildGiteaHeaders("forge-secret", hookPayload, "5"), formContentTypeHeader)},
		"GitLab":               {hookPayload, "Push Hook", []string{"X-Gitlab-Token: forge-secret", "X-Gitlab-Event: Push Hook", "Idempotency-Key: 6"}},
		"GitLab signing token": {hookPayload, "Push Hook", buildGitLabHeaders(hookPayload, "7", time.Now())},
		"old GitLab":           {`{"note": 1}`, "Note Hook", legacyGitLabHeaders},
		"old GitLab, chained":  {`{"note": 2}`, "Note Hook", legacyGitLabHeaders},
		"bearer":               {multipart, "", []string{"Authorization: Bearer forge-secret", "Idempotency-Key: 8", "Content-Type: multipart/form-data; boundary=b"}},
	} {
		t.Run(name, func(t *testing.T) {
			deliver := func() string {
				return harness.Decode[harness.SubmitResponse](p.WithTest(t).WithCredential("").Post(hookPath, testCase.body, testCase.headers...)).Ticket
			}
			ticket := deliver()
			assert.Equal(t, testCase.event+"\n"+testCase.body, p.WithTest(t).WaitForSuccess(ticket).Stdout)
			assert.Equal(t, ticket, deliver())
		})
	}
}

func TestPingsAndRejectedHooksStartNoJob(t *testing.T) {
	t.Parallel()
	p := startHookProject(t)
	anonymous := p.WithCredential("")
	ping := buildGitHubHeaders("forge-secret", hookPayload, "ping", "1")
	assert.JSONEq(t, `{"result": true}`, anonymous.Post(hookPath, hookPayload, ping...).Body)
	anonymous.Post("/hooks/deploy-typo", hookPayload, ping...).RequireError(http.StatusNotFound, "unknown_task")

	for _, headers := range [][]string{
		nil,
		{"X-Hub-Signature-256: sha256=", "X-GitHub-Event: push"},
		{"X-Gitlab-Token: wrong"},
		buildGitHubHeaders("wrong", hookPayload, "ping", "1"),
		buildGitHubHeaders("forge-secret", hookPayload+" ", "push", "1"),
		buildGiteaHeaders("", hookPayload, "1"),
		buildGitLabHeaders(hookPayload+" ", "1", time.Now()),
		buildGitLabHeaders(hookPayload, "1", time.Now().Add(-time.Hour)),
		append(buildGitLabHeaders(hookPayload, "1", time.Now()), "webhook-id: 2"),
	} {
		anonymous.Post(hookPath, hookPayload, headers...).RequireError(http.StatusUnauthorized, "unauthorized")
	}
	anonymous.Post(hookPath, "payload=a&b=c", buildGiteaHeaders("forge-secret", "a&b=c", "1")...).RequireError(http.StatusUnauthorized, "unauthorized")
	for _, event := range []string{"push", "ping"} {
		anonymous.Post(hookPath, hookPayload, buildGitHubHeaders("reader-secret", hookPayload, event, "1")...).RequireError(http.StatusForbidden, "forbidden")
		anonymous.Post(hookPath, hookPayload, buildGitHubHeaders("other-secret", hookPayload, event, "1")...).RequireError(http.StatusNotFound, "unknown_task")
	}
	assert.Contains(t, p.Get("/work/list").Body, `"items":[]`)
}
