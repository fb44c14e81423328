package queue

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/apierror"
	"workaholic/internal/redisconn"
)

// commandProbe is a command that changes nothing, and proves a permission.
type commandProbe struct {
	name string
	args []any
	// patternRule is the ACL rule for the keys or channels in args, if there are any.
	patternRule string
	// expectedReply is the error reply that counts as success, if there is one.
	expectedReply redis.Error
}

// VerifyWritable returns an error unless a script can write now, as that of a submit must.
// It changes nothing, does not retry, and succeeds on a full Redis.
func (q *Queue) VerifyWritable() error {
	_, err := q.pool.ExecuteOnce(q.newScriptCall("verify_writable"))
	return err
}

// verifyPermissions runs every command that the queue uses, except those that VerifyServer runs itself.
// It leaves no key or subscription.
func (q *Queue) verifyPermissions() error {
	for _, probe := range q.listCommandProbes() {
		if _, err := q.runProbe(probe); err != nil {
			return err
		}
	}
	reply, err := q.pool.ExecuteOnce(q.newScriptCall("probe_commands"))
	if err != nil {
		return explainProbeError(err, "EVALSHA", "")
	}
	var names []string
	var firstReply string
	for failures := newReplyReader(reply); failures.hasNext(); {
		names = append(names, failures.readString())
		firstReply = cmp.Or(firstReply, failures.readString())
	}
	if len(names) > 0 {
		return newRejectedCommandsError(names, redis.Error(firstReply), "")
	}
	return nil
}

// listCommandProbes returns the commands that probe_commands.lua depends on, or that a script cannot run.
func (q *Queue) listCommandProbes() []commandProbe {
	keys := q.keys
	key := keys.nonexistentKey()
	return []commandProbe{
		{name: "PING"},
		{name: "TIME"},
		{name: "DEL", args: []any{key}, patternRule: keys.keyACLRule()},
		{name: "EVAL", args: []any{"return 0", 1, key}, patternRule: keys.keyACLRule()},
		// Redis checks the ACL before it parses the timeout, and a valid timeout would block.
		{name: "BLPOP", args: []any{key, -1}, patternRule: keys.keyACLRule(), expectedReply: "ERR timeout is negative"},
		// The connection unsubscribes when it returns to the pool.
		{name: "SUBSCRIBE", args: []any{keys.ticketChannel(), keys.timerChannel(), keys.outboxChannel()}, patternRule: keys.channelACLRule()},
	}
}

// runProbe sends the command of probe, without retries.
func (q *Queue) runProbe(probe commandProbe) (any, error) {
	reply, err := q.pool.ExecuteOnce(redisconn.Command(probe.name, probe.args...))
	// A full Redis 8.8 rejects SUBSCRIBE, but only after the ACL has permitted it.
	if errors.Is(err, probe.expectedReply) || errors.Is(err, apierror.RedisFull) {
		return nil, nil
	}
	return reply, explainProbeError(err, probe.name, probe.patternRule)
}

// explainProbeError adds the command and the remedy to an error reply. It returns any other err unchanged.
func explainProbeError(err error, name, patternRule string) error {
	if reply, isReply := errors.AsType[redis.Error](err); isReply {
		return newRejectedCommandsError([]string{name}, reply, patternRule)
	}
	return err
}

// newRejectedCommandsError returns the error for the commands called names, the first of which got reply.
func newRejectedCommandsError(names []string, reply redis.Error, patternRule string) error {
	err := fmt.Errorf("cannot use Redis: it rejects %s (%w)", strings.Join(names, ", "), reply)
	switch {
	case redisconn.IsDenial(reply):
		rules := strings.TrimSpace("+" + strings.ToLower(strings.Join(names, " +")) + " " + patternRule)
		return fmt.Errorf("%w; the ACL of the Redis user (redis.username) must include `%s`", err, rules)
	case strings.Contains(strings.ToLower(string(reply)), "unknown"):
		return fmt.Errorf("%w; remove its rename-command from the server's configuration, or use a server that has the command", err)
	default:
		return err
	}
}

func (k keyBuilder) keyACLRule() string     { return "~" + k.prefix + "*" }
func (k keyBuilder) channelACLRule() string { return "&" + k.prefix + "*" }
