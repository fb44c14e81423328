package conductor

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/protocol"
)

const (
	defaultWorkerID  = "remote"
	ownerDigestBytes = 6
)

// poller identifies one worker of one remote task and domain.
type poller struct {
	workerID, task, domain string
}

// deriveOwnerID returns the prefix of the poller's lease tokens. It ends with the domain, because
// a report has no domain field and update-v2 must claim the next job in the same domain.
func (p poller) deriveOwnerID() string {
	digest := sha256.Sum256([]byte(p.workerID + "\n" + p.task))
	return protocol.RemoteOwnerPrefix + hex.EncodeToString(digest[:ownerDigestBytes]) + ":" + p.domain
}

// extractDomain returns the domain in a poller's lease token.
func extractDomain(token string) string {
	digestAndDomain := strings.TrimPrefix(protocol.GetOwnerID(token), protocol.RemoteOwnerPrefix)
	_, domain, _ := strings.Cut(digestAndDomain, ":")
	return domain
}

func (p poller) newGroup() protocol.Group { return protocol.NewGroup([]string{p.task}, p.domain) }

func (p poller) newClaimRequest() protocol.ClaimRequest {
	return protocol.ClaimRequest{
		Token:  protocol.NewToken(p.deriveOwnerID()),
		Worker: p.workerID,
		Groups: []protocol.Group{p.newGroup()},
	}
}

// taskID is Conductor's identifier of one attempt.
type taskID struct {
	text    string
	run     protocol.Run
	attempt int // 0 in an ID from 2.0.0, which has no attempt number
}

// formatTaskID returns Conductor's taskId for job. It needs no escaping in a URL path. It contains
// the ticket and the lease token, so that any front can accept the report, and the attempt's number,
// which identifies the attempt after the queue has discarded its token.
func formatTaskID(job *protocol.Job) string {
	return job.Ticket.String() + "_" + base64.RawURLEncoding.EncodeToString([]byte(job.Token)) + "." + strconv.Itoa(job.Attempt)
}

// parseTaskID is the inverse of formatTaskID. It accepts only the lease tokens of pollers.
func parseTaskID(text string) (taskID, error) {
	runText, attemptText, _ := strings.Cut(text, ".")
	ticketText, encodedToken, _ := strings.Cut(runText, "_")
	ticketID, ticketErr := uuid.Parse(ticketText)
	token, tokenErr := base64.RawURLEncoding.DecodeString(encodedToken)
	attempt, attemptErr := strconv.Atoi(cmp.Or(attemptText, "0"))
	if cmp.Or(ticketErr, tokenErr, attemptErr) != nil || !strings.HasPrefix(string(token), protocol.RemoteOwnerPrefix) {
		return taskID{}, httpapi.NewBadRequest("the taskId is missing or invalid; send the one that the poll returned")
	}
	return taskID{text: text, run: protocol.Run{Ticket: ticketID, Token: string(token)}, attempt: attempt}, nil
}
