package queue

import (
	"context"
	"embed"
	"encoding/json/v2"
	"errors"
	"strings"
	"sync"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/queue/internal/luascript"
	"workaholic/internal/redisconn"
	"workaholic/internal/ticket"
)

//go:embed lua
var luaFiles embed.FS

// scriptCache maps a script's name to its *redis.Script, which is assembled on first use.
var scriptCache sync.Map

// runScript runs lua/<name>.lua with args as ARGV.
func (q *Queue) runScript(ctx context.Context, name string, args ...any) (any, error) {
	return q.pool.Execute(ctx, q.newScriptCall(name, args...))
}

// runConflictScript is runScript for a script that may look for a partition's oldest ticket. It repeats the call while
// the script only indexes the tickets that predate the task's onConflict. See INDEXING in lua/lib/conflicts.lua.
func (q *Queue) runConflictScript(ctx context.Context, name string, args ...any) (any, error) {
	for {
		reply, err := q.runScript(ctx, name, args...)
		if err != nil || replyString(reply) != replyIndexing {
			return reply, err
		}
	}
}

// newScriptCall returns the exchange that runs lua/<name>.lua with args as ARGV. The only element of KEYS is the key prefix.
// No key has that name, so a cluster node whose slot is migrating replies ASK before the script runs.
func (q *Queue) newScriptCall(name string, args ...any) redisconn.Func {
	script := loadScript(name)
	keysAndArgs := make([]any, 0, 1+len(args))
	keysAndArgs = append(keysAndArgs, q.keys.prefix)
	keysAndArgs = append(keysAndArgs, args...)
	return func(conn redis.Conn) (any, error) {
		reply, err := script.Do(conn, keysAndArgs...)
		return reply, mapErrorLines(name, err)
	}
}

// mapErrorLines makes an error that the script raised cite its source file and line.
func mapErrorLines(name string, err error) error {
	reply, isReply := errors.AsType[redis.Error](err)
	if !isReply || !strings.Contains(string(reply), "user_script:") {
		return err
	}
	return redis.Error(assembleScript(name).MapLines(string(reply)))
}

func loadScript(name string) *redis.Script {
	if cached, found := scriptCache.Load(name); found {
		return cached.(*redis.Script)
	}
	script := redis.NewScript(1, assembleScript(name).Source)
	scriptCache.Store(name, script)
	return script
}

// assembleScript panics on an error, since the files are embedded and a test assembles them all.
func assembleScript(name string) *luascript.Script {
	script, err := luascript.Assemble(luaFiles, "lua", name)
	if err != nil {
		panic(err)
	}
	return script
}

// encodeJSON encodes a script argument. It is only for this project's plain types, which cannot fail to encode.
func encodeJSON(value any) []byte {
	encoded, err := json.Marshal(value, ticket.AllowInvalidUTF8, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return encoded
}
