package integration

import (
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/harness"
)

// pushSender builds the deliveries of one sender. Its payloads are formats over a branch and a commit.
type pushSender struct {
	manualName     string // labels the sender's hook in docs/hooks.md; empty for the main example
	push, deletion string
	isForm         bool
	buildHeaders   func(body, payload, deliveryID string) []string
}

func listPushSenders() map[string]pushSender {
	const (
		gitHubPush     = `{"ref": "refs/heads/%s", "after": "%s", "repository": {"id": 7, "name": "site"}, "commits": [], "head_commit": {"id": "%[2]s", "message": "a+b & c"}}`
		gitHubDeletion = `{"ref": "refs/heads/%s", "after": "%s", "repository": {"id": 7, "name": "site"}, "commits": [], "head_commit": null}`
		gitLabPrefix   = `{"object_kind": "push", "after": "%[2]s", "ref": "refs/heads/%[1]s", "project": {"name": "site"}, "checkout_sha": `
		cloudPrefix    = `{"repository": {"name": "site"}, "push": {"changes": [{"new": {"type": "branch", "name": "other-feature", "target": {"hash": "0"}}}, {`
		cloudReference = `{"type": "branch", "name": "%s", "target": {"type": "commit", "hash": "%s"}}`
		serverPrefix   = `{"eventKey": "repo:refs_changed", "repository": {"slug": "site"}, "changes": [{"refId": "refs/heads/other-feature", "toHash": "0", "type": "UPDATE"}, {"refId": "refs/heads/%s", "toHash": "%s", "type": `
	)
	gitHub := func(body, _, id string) []string {
		return append(buildGitHubHeaders("forge-secret", body, "push", id), "X-Hub-Signature: sha1="+strings.Repeat("0", 40))
	}
	gitea := func(_, payload, id string) []string { return buildGiteaHeaders("forge-secret", payload, id) }
	gitLab := func(_, _, id string) []string {
		return []string{"X-Gitlab-Token: forge-secret", "X-Gitlab-Event: Push Hook", "Idempotency-Key: " + id}
	}
	newBitbucketBuilder := func(event, idHeader string) func(string, string, string) []string {
		return func(body, _, id string) []string {
			return []string{"X-Hub-Signature: sha256=" + hex.EncodeToString(computeHMAC("forge-secret", body)), "X-Event-Key: " + event, idHeader + ": " + id}
		}
	}
	return map[string]pushSender{
		"GitHub":      {"", gitHubPush, gitHubDeletion, false, gitHub},
		"GitHub form": {"", gitHubPush, gitHubDeletion, true, gitHub},
		"Gitea":       {"", gitHubPush, gitHubDeletion, false, gitea},
		"Gitea form":  {"", gitHubPush, gitHubDeletion, true, gitea},
		"GitLab":      {"GitLab", gitLabPrefix + `"%[2]s"}`, gitLabPrefix + `null}`, false, gitLab},
		"Bitbucket Cloud": {
			"Bitbucket Cloud", cloudPrefix + `"old": null, "new": ` + cloudReference + `}]}}`, cloudPrefix + `"new": null, "old": ` + cloudReference + `}]}}`,
			false, newBitbucketBuilder("repo:push", "X-Request-UUID"),
		},
		"Bitbucket Data Center": {
			"Bitbucket Data Center", serverPrefix + `"UPDATE"}]}`, serverPrefix + `"DELETE"}]}`,
			false, newBitbucketBuilder("repo:refs_changed", "X-Request-Id"),
		},
	}
}

// readDeployExample returns the manual's worklist with the hook of sender, and ./make as its program.
func readDeployExample(t *testing.T, sender pushSender) string {
	t.Helper()
	worklist := strings.Replace(readDocsExample(t, "hooks.md", "jsonc"), `"make"`, `"./make"`, 1)
	if sender.manualName == "" {
		return worklist
	}
	_, section, found := strings.Cut(readTextFile(t, "../docs/hooks.md"), "// "+sender.manualName+"\n")
	require.True(t, found, "hooks.md has no hook for %s", sender.manualName)
	hookPattern := regexp.MustCompile(`(?s)"hook": \{.*?\n *\},`)
	return hookPattern.ReplaceAllLiteralString(worklist, hookPattern.FindString(section))
}

func formatCommit(number int) string { return fmt.Sprintf("%040x", number) }

func TestDocumentedDeployOnPushRunsOnlyTheLastQueuedCommit(t *testing.T) {
	t.Parallel()
	for name, sender := range listPushSenders() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.New(t, harness.Setup{
				Worklist: readDeployExample(t, sender),
				Scripts:  map[string]string{"make": `echo "$@" >>deployed.log; until [ -e released ]; do sleep 0.02; done`},
				Config:   harness.Config{"front.password": "password-secret", "front.tokens": []harness.Config{newTokenConfig("forge", "submit", "deploy")}},
			})
			p.StartUp()
			deliver := func(format, branch string, number int) hookResponse {
				payload := fmt.Sprintf(format, branch, formatCommit(number))
				body, contentType := payload, "Content-Type: application/json"
				if sender.isForm {
					body, contentType = "payload="+url.QueryEscape(payload), formContentTypeHeader
				}
				headers := append(sender.buildHeaders(body, payload, "delivery-"+strconv.Itoa(number)), contentType)
				return harness.Decode[hookResponse](p.WithCredential("").Post("/hooks/deploy", body, headers...))
			}

			tickets := []string{deliver(sender.push, "main", 1).Ticket}
			p.WaitForStatus(tickets[0], "assigned")
			for number := 2; number <= 6; number++ {
				tickets = append(tickets, deliver(sender.push, "main", number).Ticket)
			}
			assert.Equal(t, tickets[1], deliver(sender.push, "main", 2).Ticket, "redelivery of a superseded push")
			assert.Regexp(t, `^hook\.match\.\S+: ".*feature" does not match`, deliver(sender.push, "feature", 7).Ignored)
			assert.Contains(t, deliver(sender.deletion, "main", 0).Ignored, "hook.match.")

			p.WriteFile("released", "")
			p.WaitForSuccess(tickets[0])
			p.WaitForSuccess(tickets[5])
			for _, ticket := range tickets[1:5] {
				p.WaitForFailure(ticket, "superseded")
			}
			assert.Equal(t, tickets[5], deliver(sender.push, "main", 6).Ticket, "redelivery of a deployed push")
			assert.Len(t, p.ListRecords(""), len(tickets))
			const prefix = "-C /srv/site deploy COMMIT="
			assert.Equal(t, []string{prefix + formatCommit(1), prefix + formatCommit(6)}, splitLines(p.ReadFile("deployed.log")))
		})
	}
}
