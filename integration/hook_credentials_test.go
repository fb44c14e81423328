package integration

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestHookIgnoresCredentialsOfOtherSystems(t *testing.T) {
	t.Parallel()
	p := startHookProject(t)
	const unrelatedBearer = "Authorization: Bearer proxy-token"
	gitHubHeaders := func(deliveryID string) []string {
		return buildGitHubHeaders("forge-secret", hookPayload, "push", deliveryID)
	}
	for name, testCase := range map[string]struct {
		query                 string
		credential, unrelated []string
	}{
		"GitHub signature and bearer":          {"", gitHubHeaders("1"), []string{unrelatedBearer}},
		"GitHub signature and basic":           {"", gitHubHeaders("2"), []string{"Authorization: Basic dXNlcjpwYXNz"}},
		"GitHub signature and X-Authorization": {"", gitHubHeaders("3"), []string{"X-Authorization: proxy-token"}},
		"GitHub signature and query password":  {"?password=proxy-token", gitHubHeaders("4"), nil},
		"GitHub signature and relay signature": {"", gitHubHeaders("5"), []string{"webhook-signature: v1,b2xk", "webhook-timestamp: 1"}},
		"Gitea signature and bearer":           {"", buildGiteaHeaders("forge-secret", hookPayload, "6"), []string{unrelatedBearer}},
		"GitLab signature and bearer":          {"", buildGitLabHeaders(hookPayload, "7", time.Now()), []string{unrelatedBearer}},
		"GitLab signature and GitLab token":    {"", buildGitLabHeaders(hookPayload, "8", time.Now()), []string{"X-Gitlab-Token: obsolete"}},
		"bearer and GitLab token":              {"", []string{"Authorization: Bearer forge-secret"}, []string{"X-Gitlab-Token: obsolete"}},
		"X-Authorization and bearer":           {"", []string{"X-Authorization: forge-secret"}, []string{unrelatedBearer}},
		"query password and bearer":            {"?password=forge-secret", nil, []string{unrelatedBearer}},
	} {
		t.Run(name, func(t *testing.T) {
			project := p.WithTest(t)
			anonymous := project.WithCredential("")
			response := anonymous.Post(hookPath+testCase.query, hookPayload, slices.Concat(testCase.credential, testCase.unrelated)...)
			assert.Contains(t, project.WaitForSuccess(harness.Decode[harness.SubmitResponse](response).Ticket).Stdout, hookPayload)
			anonymous.Post(hookPath, hookPayload, testCase.unrelated...).RequireError(http.StatusUnauthorized, "unauthorized")
		})
	}

	deliverSignedWith := func(secret string) harness.Response {
		return p.WithCredential("").Post(hookPath, hookPayload, append(buildGitHubHeaders(secret, hookPayload, "push", "9"), unrelatedBearer)...)
	}
	deliverSignedWith("wrong").RequireError(http.StatusUnauthorized, "unauthorized")
	deliverSignedWith("reader-secret").RequireError(http.StatusForbidden, "forbidden")
	deliverSignedWith("other-secret").RequireError(http.StatusNotFound, "unknown_task")
}
