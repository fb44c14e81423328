package queue

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// The actions of workers.

var allOutcomes = []protocol.Outcome{
	failedOutcome,
	succeededOutcome,
	unstartedOutcome,
	deferredOutcome,
	{Disposition: protocol.Unsupported},
	lostOutcome,
	{Disposition: protocol.Failed, Reason: ticket.ReasonSignal, Message: []byte("failed")},
	{Disposition: protocol.Failed, Reason: ticket.ReasonExit, ExitCode: new(terminalExitCode)},
	{Disposition: protocol.Terminal, Reason: ticket.ReasonTimeout},
	{Disposition: protocol.Interrupted, Reason: ticket.ReasonLost},
}

// allPools has the groups of each pool, in the order of its entries. No pool serves the task c in a domain.
var allPools = [][]protocol.Group{
	{protocol.NewGroup(allTaskNames, "")},
	{protocol.NewGroup([]string{"a", "b"}, "eu")},
	newClaimRequest("", "", "c", "b", "a").Groups,
	{protocol.NewGroup([]string{"a"}, ""), protocol.NewGroup([]string{"b", "c"}, "")},
	newClaimRequest("", "eu", "b", "a").Groups,
}

func (s *simulation) newToken() string {
	s.tokenCount++
	return fmt.Sprintf("worker%d/%d", s.tokenCount, s.tokenCount)
}

func drawClaimRequest(t *rapid.T, token string) *protocol.ClaimRequest {
	return &protocol.ClaimRequest{
		Token:            token,
		Worker:           "worker",
		Groups:           allPools[rapid.IntRange(0, len(allPools)-1).Draw(t, "pool")],
		SupportsPrefetch: drawOneOf(t, "supportsPrefetch", true, true, false),
	}
}

func (s *simulation) drawRun(t *rapid.T) protocol.Run {
	runs := drawRecent(t, "lease", s.leases)
	return runs[rapid.IntRange(0, len(runs)-1).Draw(t, "run")]
}

// claimJobs claims several times from one pool, since a round-robin shows only in consecutive claims.
func (s *simulation) claimJobs(t *rapid.T) {
	request := drawClaimRequest(t, "")
	for range drawOneOf(t, "claimCount", 1, 1, 4) {
		request.Token = s.newToken()
		s.sendClaim(t, request)
	}
}

func (s *simulation) repeatClaim(t *rapid.T) { s.sendClaim(t, drawClaimRequest(t, s.drawRun(t).Token)) }

func (s *simulation) sendClaim(t *rapid.T, request *protocol.ClaimRequest) {
	job, err := s.queue.TryClaim(t.Context(), *request)
	require.NoError(t, err)
	s.checkClaim(t, request, job)
}

// checkClaim applies the result of a claim to the model, and records its runs.
func (s *simulation) checkClaim(t *rapid.T, request *protocol.ClaimRequest, first *protocol.Job) {
	var jobs []*protocol.Job
	if first != nil {
		jobs = append([]*protocol.Job{first}, first.Prefetched...)
	}
	var claimed []*modelTicket
	var runs []protocol.Run
	for _, job := range jobs {
		if s.model.findByID(job.Ticket) == nil { // a successor that was enqueued in the same call
			s.identifyTickets(t)
		}
		require.NotNil(t, s.model.findByID(job.Ticket), "the claimed ticket %s is not in the model", job.Ticket)
		claimed = append(claimed, s.model.findByID(job.Ticket))
		runs = append(runs, job.Run)
	}
	require.NoError(t, s.model.applyClaim(request, claimed))
	for i, job := range jobs {
		require.Equal(t, request.Token, job.Token)
		require.Equal(t, claimed[i].attempt, job.Attempt)
		s.checkInputBlobs(t, claimed[i], job)
	}
	if first != nil {
		s.leases = append(s.leases, runs)
	}
}

// isGroupRegistered reports whether the group has been registered, and has not expired since.
func (s *simulation) isGroupRegistered(groupID string) bool {
	return s.queue.sendCommand("EXISTS", s.queue.keys.prefix+"groupQueues:"+groupID) == int64(1)
}

// forgetExpiredGroups resets the round-robin of each group that has expired.
func (s *simulation) forgetExpiredGroups() {
	maps.DeleteFunc(s.model.missedTurns, func(member rotationMember, _ []string) bool {
		return member.groupID != "" && !s.isGroupRegistered(member.groupID)
	})
}

func (s *simulation) renewLease(t *rapid.T) {
	progress := newProgress(s.drawRun(t))
	if drawOneOf(t, "startsNow", false, true) {
		progress.StartedAtMillis = clockTime(s.model.now).UnixMilli()
	}
	expectedReason := ticket.ReasonLost
	if running := s.model.findByRun(progress.Run); running != nil {
		s.model.extendLease(running)
		if progress.StartedAtMillis > 0 {
			s.model.setRealStart(running)
		}
		expectedReason = running.stopReason
	}
	reason, err := s.queue.Renew(t.Context(), progress)
	require.NoError(t, err)
	require.Equal(t, expectedReason, reason)
}

// drawReports returns reports for a non-empty subset of a lease's runs, in claim order.
func (s *simulation) drawReports(t *rapid.T) []protocol.Report {
	var reports []protocol.Report
	runs := drawRecent(t, "lease", s.leases)
	for i, run := range runs {
		if (len(reports) == 0 && i == len(runs)-1) || drawOneOf(t, "isReported", true, true, false) {
			reports = append(reports, protocol.Report{Progress: newProgress(run), Outcome: drawOneOf(t, "outcome", allOutcomes...)})
		}
	}
	return reports
}

func (s *simulation) finishRuns(t *rapid.T) {
	reports := s.drawReports(t)
	var next *protocol.ClaimRequest
	if drawOneOf(t, "claimNext", false, true) {
		next = drawClaimRequest(t, s.newToken())
		require.NoError(t, s.queue.registerGroups(t.Context(), next.Groups))
	}
	for range drawOneOf(t, "sendCount", 1, 2) {
		expectApplied := s.model.applyReports(reports)
		if s.model.hasExpiredTimer() { // whether a claim reaches an expired ticket depends on the round-robin
			next = nil
		}
		response, err := s.queue.Finish(t.Context(), reports, next)
		require.NoError(t, err)
		require.Equal(t, expectApplied, response.Applied)
		if next != nil {
			s.checkClaim(t, next, response.Next)
		}
	}
	s.processExpiredTimers(t)
}

func (s *simulation) recoverRuns(t *rapid.T) {
	token := s.drawRun(t).Token
	startedToken := drawOneOf(t, "startedToken", token, protocol.AnyRun, "")
	outcome := lostOutcome
	if startedToken == "" {
		outcome = unstartedOutcome
	}
	for _, running := range slices.Backward(s.model.listByToken(token)) {
		s.model.endRun(running, outcome)
	}
	require.NoError(t, s.queue.Recover(t.Context(), protocol.RecoverRequest{OwnerID: protocol.GetOwnerID(token), StartedToken: startedToken}))
	s.processExpiredTimers(t)
}

// holdResult sends the precheck of a result for which the disk has no space.
func (s *simulation) holdResult(t *rapid.T) {
	run := s.drawRun(t)
	scriptName := drawOneOf(t, "script", "renew", "finish")
	disposition := map[string]protocol.Disposition{"finish": protocol.Succeeded}[scriptName]
	var expectedErr error
	if running := s.model.findByRun(run); running != nil && running.stopReason == "" && !running.result.isInBlob {
		expectedErr = errResultHeld
		if scriptName == "finish" {
			s.model.suspendTimeout(running)
		}
		s.model.extendLease(running)
	} else if running != nil && running.stopReason != "" {
		record, err := s.queue.GetRecord(t.Context(), running.id)
		require.NoError(t, err)
		if record.StdoutBytes > ticket.MaxInlineBytes {
			t.Skip("the large output of a stopped run would be truncated, which the model does not represent")
		}
	}
	const supportsHold, exceedsDisk = true, true
	_, err := convertHoldReply(s.queue.runScript(t.Context(), "admit_report",
		run.Ticket[:], run.Token, scriptName, string(disposition), supportsHold, minPrecheckBytes, newProgress(run).OutputLimit, exceedsDisk))
	require.ErrorIs(t, err, expectedErr)
}
