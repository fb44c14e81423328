package queue

import (
	"context"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/protocol"
	"workaholic/internal/retry"
	"workaholic/internal/ticket"
)

// fencedDelay is how long Claim waits after its fencing token was rejected.
const fencedDelay = time.Second

// Claim returns the next job. If there is none, it waits for one until BLPOP times out, after a few
// seconds, or until ctx is done, and then returns nil.
func (q *Queue) Claim(ctx context.Context, request protocol.ClaimRequest) (*protocol.Job, error) {
	if ctx.Err() != nil {
		return nil, nil
	}
	for {
		reply, err := q.runClaimScript(ctx, &request)
		if err != nil {
			return nil, err
		}
		switch replyString(reply) {
		case replyFenced:
			retry.Sleep(ctx, fencedDelay)
			return nil, nil
		case replyDiskFull:
			retry.Sleep(ctx, diskRetryDelay)
			return nil, nil
		case replyIdle:
			woken, err := q.waitForWakeup(ctx, request.Groups)
			if err != nil || !woken {
				return nil, err
			}
		default:
			return q.loadJobs(ctx, reply, &request), nil
		}
	}
}

// TryClaim returns the next job, or nil immediately if there is none.
func (q *Queue) TryClaim(ctx context.Context, request protocol.ClaimRequest) (*protocol.Job, error) {
	reply, err := q.runClaimScript(ctx, &request)
	return q.loadJobs(ctx, reply, &request), err
}

// runClaimScript runs claim.lua, and registers the request's groups if they are unknown. It ignores the
// cancellation of ctx: after a lost reply, only a retry returns the job that may have been leased.
func (q *Queue) runClaimScript(ctx context.Context, request *protocol.ClaimRequest) (any, error) {
	if !q.diskBudget.allowsClaim() {
		return []byte(replyDiskFull), nil
	}
	ctx = context.WithoutCancel(ctx)
	for {
		reply, err := q.runScript(ctx, "claim", buildClaimArgs(request)...)
		if replyString(reply) != replyUnknownGroup {
			return reply, err
		}
		if err := q.registerGroups(ctx, request.Groups); err != nil {
			return nil, err
		}
	}
}

// buildClaimArgs returns the arguments of claim.lua. For a nil request they are empty.
func buildClaimArgs(request *protocol.ClaimRequest) []any {
	if request == nil {
		return []any{"", "", "", "", ""}
	}
	var groupIDs strings.Builder
	for _, group := range request.Groups {
		groupIDs.WriteString(group.ID + " ")
	}
	return []any{request.Token, request.Worker, request.FencingToken, groupIDs.String(), request.SupportsPrefetch}
}

func (q *Queue) registerGroups(ctx context.Context, groups []protocol.Group) error {
	for _, group := range groups {
		args := redis.Args{group.ID, group.Domain}.AddFlat(group.Tasks)
		if _, err := q.runScript(ctx, "register_group", args...); err != nil {
			return err
		}
	}
	return nil
}

// parseJob parses the result of buildJobs in lua/lib/claim.lua. It returns nil for any other reply.
func parseJob(reply any, token string) *protocol.Job {
	const valuesPerJob = 6
	reader := newReplyReader(reply)
	if !reader.hasNext() {
		return nil
	}
	common := protocol.Job{Token: token, Task: reader.readString(), LeaseMillis: reader.readInt64(), ConcurrencyLimited: reader.readBool()}
	claimedAtMillis := reader.readInt64()
	if remoteState := reader.readArray(); remoteState.hasNext() {
		common.Token = remoteState.readString() // a resumed run keeps its first token
		common.Callbacks = remoteState.readInt()
		common.Message = remoteState.readBytes()
	}
	jobs := make([]protocol.Job, len(*reader)/valuesPerJob)
	first := &jobs[0]
	for i := range jobs {
		jobs[i] = common
		readJobValues(reader, &jobs[i])
		if i > 0 {
			first.Prefetched = append(first.Prefetched, &jobs[i])
			first.ClaimedAtMillis = claimedAtMillis
		}
	}
	return first
}

func readJobValues(reader *replyReader, job *protocol.Job) {
	job.Ticket = reader.readUUID()
	job.Request = reader.readBytes()
	job.Attempt = reader.readInt()
	job.RemainingMillis = reader.readInt64()
	switch input := reader.readValue().(type) {
	case []byte:
		job.Input = input
	case []any: // the record of the predecessor of an onEnd or onError job
		job.Input = encodeJSON(parseRecord(newReplyReader(input)).Record)
		job.Request = ticket.Request{Arguments: job.Request.Unpack().Arguments, InputIsJSON: true}.Pack()
	}
	optionalValues := reader.readArray()
	if manifest := optionalValues.readBlobRange(); manifest.BlobID != "" {
		job.InputFiles = []protocol.InputFiles{{Manifest: manifest}}
	}
	job.DependencyCount = optionalValues.readInt()
	job.IsStep = optionalValues.readBool()
}
