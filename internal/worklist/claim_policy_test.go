package worklist

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// assertRejected asserts that a worklist file and published definitions both reject the task "t" with keys,
// which start on line 2. otherTasks precede it.
func assertRejected(t *testing.T, otherTasks, keys, expected string) {
	t.Helper()
	text := "{" + otherTasks + `"t": {COMMAND` + "\n" + keys + "}}"
	_, err := parseList(strings.ReplaceAll(text, "COMMAND", `"execFile": "a",`))
	assert.ErrorContains(t, err, expected, keys)
	assert.ErrorContains(t, err, "list.json:2:", keys)
	_, err = ParseDefinitions([]byte(strings.ReplaceAll(text, "COMMAND", "")))
	assert.ErrorContains(t, err, expected, keys)
}

func TestInvalidClaimPolicyIsRejected(t *testing.T) {
	const rules = `, "arguments": [{"name": "repository"}, {"name": "tags", "repeat": true}]`
	longText := strings.Repeat("é", 128)
	for _, test := range []struct{ keys, expected string }{
		{`"priority": 101`, "t.priority: is 101, but must be from -100 to 100"},
		{`"priority": -101`, "t.priority: is -101, but must be from -100 to 100"},
		{`"priority": 1.5`, "t.priority: must be"},
		{`"partition": "{repository}"`, "t.partition: must be an object"},
		{`"partition": {"limits": 1}`, `did you mean "limit"?`},
		{`"partition": {"limit": -1}`, "t.partition.limit: must be from 0 to"},
		{`"partition": {"onConflict": "coalescr"}`, `t.partition.onConflict: unknown value "coalescr"; did you mean "coalesce"?`},
		{`"partition": {"key": "{a}"}`, `t.partition.key: {a} matches no rule in arguments; declare it, as in "arguments": [{"name": "a"}]`},
		{`"partition": {"key": "{repository}/{repositry}"}` + rules, `{repositry} matches no rule in arguments; did you mean "repository"?`},
		{`"partition": {"key": "{tags}"}` + rules, "t.partition.key: {tags} is a repeating argument"},
		{`"partition": {"key": "repository"}` + rules, `t.partition.key: "repository" has no placeholder`},
		{`"partition": {"key": "{repository}\u0000"}` + rules, "t.partition.key: contains a NUL"},
		{`"partition": {"key": "{repository}` + longText + `"}` + rules, "t.partition.key: expands to at least 256 bytes"},
		{`"partition": {"key": "{a}"}, "arguments": [{"name": "a", "default": "` + longText + `"}]`, "t.partition.key: expands to at least 256 bytes"},
		{
			`"partition": {"key": "{repository}"}, "schedule": {"cron": "@daily", "argument": ["` + longText + `"]}` + rules,
			`t.schedule.argument: partition.key "{repository}" expands to 256 bytes: the maximum is 255`,
		},
		{`"prefetch": 0`, "t.prefetch: is 0, but must be from 1 to 256"},
		{`"prefetch": 257`, "t.prefetch: is 257, but must be from 1 to 256"},
		{`"prefetch": 2, "remote": true`, "t.prefetch: 2 cannot be combined with remote,"},
		{`"prefetch": 2, "lostRetryCount": 0`, "cannot be combined with lostRetryCount 0,"},
		{`"prefetch": 2, "concurrentExecLimit": 3`, "cannot be combined with concurrentExecLimit 3,"},
		{`"prefetch": 2, "rateLimitPerFrequency": 4`, "cannot be combined with rateLimitPerFrequency 4,"},
		{`"prefetch": 2, "partition": {"limit": 5}`, "cannot be combined with partition.limit 5,"},
		{`"prefetch": 2, "partition": {"onConflict": "skip"}`, `cannot be combined with partition.onConflict "skip",`},
		{`"prefetch": 2, "partition": {"onConflict": "coalesce"}`, `cannot be combined with partition.onConflict "coalesce",`},
		{`"prefetch": 2, "partition": {"onConflict": "replace"}`, `cannot be combined with partition.onConflict "replace",`},
	} {
		assertRejected(t, "", test.keys, test.expected)
	}
}

func TestSuccessorWithPartitionKeyIsRejected(t *testing.T) {
	for _, key := range []string{"onEnd", "onError"} {
		assertRejected(t, `"build": {COMMAND "`+key+`": "t"},`,
			`"partition": {"key": "{a}"}, "arguments": [{"name": "a", "default": "x"}]`,
			`t.partition.key: cannot apply to a successor of "build"`)
	}
	_, err := parseList(`{"build": {"execFile": "a", "onEnd": "t"}, "t": {"execFile": "a", "partition": {"limit": 1}}}`)
	assert.NoError(t, err)
}

func TestValidClaimPolicyIsPublishedUnchanged(t *testing.T) {
	for _, keys := range []string{
		`"priority": -100, "partition": {}`,
		`"priority": 100, "prefetch": null, "partition": null`,
		`"prefetch": 256, "partition": {"key": "{a}", "limit": 0, "onConflict": "queue"}, "arguments": [{"name": "a"}]`,
		`"prefetch": 1, "lostRetryCount": 0, "concurrentExecLimit": 1, "partition": {"limit": 1, "onConflict": "replace"}`,
		`"partition": {"key": "{a}"}, "arguments": [{"name": "a"}], "schedule": {"cron": "@daily", "argument": ["` + strings.Repeat("x", 255) + `"]}`,
	} {
		definitions := map[string]*Definition{"t": &mustParseTask(t, `"execFile": "a", `+keys).Definition}
		published, err := json.Marshal(definitions)
		require.NoError(t, err)
		parsed, err := ParseDefinitions(published)
		require.NoError(t, err, keys)
		assert.Equal(t, definitions, parsed)
	}
}

func TestResolvePartitionExpandsArgumentsAndDefaults(t *testing.T) {
	task := mustParseTask(t, `"execFile": "a", "partition": {"key": "{repository}@{branch}"},
		"arguments": [{"name": "repository", "default": "site"}, {"name": "branch", "default": "main"}]`)
	for expected, arguments := range map[string][]string{
		"site@main":     nil, // as for a hook, which has no arguments
		"api@next":      {"api", "next"},
		"{branch}@main": {"{branch}"},
	} {
		partition, err := task.ResolvePartition("", arguments)
		require.NoError(t, err)
		assert.Equal(t, expected, partition)
	}
}
