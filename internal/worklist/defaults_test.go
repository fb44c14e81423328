package worklist

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// validDefaults has a value other than the built-in one for each key that $defaults accepts.
var validDefaults = map[string]string{
	"execFile": `"date"`, "args": `["x", /* comment */ "y",]`, "arguments": `[]`, "description": `"d"`,
	"options": `{"timeout": 5, /* comment */}`, "env": `{"A": "b"}`, "env_file": `".env"`,
	"killGraceSeconds": `1`, "lingerSeconds": `1`, "keepChildren": `true`, "messageFile": `true`, "files": `true`,
	"container": `{"image": "i", "mounts": ["a:/a"]}`, "limits": `{"memory": "1gb", "processes": 9}`, "resident": `{"maxJobs": 2}`,
	"runtime": `"gpu"`, "schedule": `[{"cron": "@daily"}, {"cron": "@hourly"},]`, "hook": `{"events": ["push"]}`,
	"bundle": `{"name": "n", "version": "1"}`, "retryCount": `1`, "retryDelaySeconds": `2`, "retryLogic": `"LINEAR_BACKOFF"`,
	"maxRetryDelaySeconds": `3`, "terminalExitCodes": `[4]`, "lostRetryCount": `0`, "responseTimeoutSeconds": `5`,
	"timeoutSeconds": `6`, "pollTimeoutSeconds": `7`, "concurrentExecLimit": `8`, "rateLimitPerFrequency": `9`,
	"rateLimitFrequencyInSeconds": `10`, "outputLimit": `11`, "onEnd": `"other"`, "onError": `"other"`, "priority": `1`,
	"partition": `{"limit": 1}`, "prefetch": `4`,
}

// parseWithDefaults loads a worklist with $defaults on line 2, and the task "t" on line 3.
func parseWithDefaults(defaults, task string, otherTasks ...string) (*List, error) {
	return parseList(fmt.Sprintf("{\n\"$defaults\": {%s},\n\"t\": {%s},\n%s}", defaults, task, strings.Join(otherTasks, ",")))
}

func TestDefaultEqualsOwnKeyWhereTaskCanTakeIt(t *testing.T) {
	const stepTask = `"step": {"execFile": "true"}`
	for _, field := range reflect.VisibleFields(reflect.TypeFor[taskEntry]()) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if slices.Contains([]string{"", "remote", "steps", "defaultSuccessors"}, key) {
			continue
		}
		require.Contains(t, validDefaults, key)
		member := fmt.Sprintf("%q: %s,", key, validDefaults[key])
		for _, task := range []string{
			`"execFile": "true",`, `"execFile": "true", "resident": true,`, `"execFile": "true", "container": {"image": "own"},`,
			`"remote": true,`, `"steps": [{"name": "a", "taskName": "step"}],`,
		} {
			baseline, err := parseWithDefaults("", task, stepTask)
			require.NoError(t, err)
			expected, ownErr := parseWithDefaults("", task+member, stepTask)
			if ownErr != nil { // the task cannot take the key, or already has it
				expected = baseline
			}
			actual, err := parseWithDefaults(member, task, stepTask)
			require.NoError(t, err, "%s in %s", member, task)
			actual.Tasks["t"].DefaultSuccessors = nil
			assert.Equal(t, expected.Tasks["t"], actual.Tasks["t"], "%s in %s", member, task)

			if !strings.Contains(task, `"`+key+`"`) {
				actual, err = parseWithDefaults(member, fmt.Sprintf("%s %q: null", task, key), stepTask)
				require.NoError(t, err, "null %s in %s", key, task)
				assert.Equal(t, baseline.Tasks["t"], actual.Tasks["t"], "null %s in %s", key, task)
			}
		}
	}
}

func TestDefaultsResolveToEquivalentTask(t *testing.T) {
	const command, container = `"execFile": "true",`, `"container": {"image": "i", "memory": "1g"},`
	for _, tc := range []struct{ defaults, task, expected string }{
		{`"execFile": "true"`, ``, command},
		{`"options": {"timeout": 5, "uid": 1}`, command + `"options": {"uid": 2}`, command + `"options": {"uid": 2}`},
		{`"env": {"A": "1"}`, command + `"env": {}`, command + `"env": {}`},
		{`"limits": {"memory": "2gb", "processes": 9}`, command + container, command + container + `"limits": {"processes": 9}`},
		{`"resident": true`, command + `"resident": false`, command},
		{`"resident": true`, command + `"files": true`, command + `"files": true`},
		{`"concurrentExecLimit": 1, "prefetch": 4`, `"remote": true`, `"remote": true, "concurrentExecLimit": 1`},
		{`"files": true`, command + `"arguments": [{"name": "inputDir"}]`, command + `"arguments": [{"name": "inputDir"}]`},
	} {
		list, err := parseWithDefaults(tc.defaults, tc.task)
		require.NoError(t, err, tc)
		assert.Equal(t, mustParseTask(t, tc.expected), list.Tasks["t"], tc)
	}
}

func TestInvalidDefaultIsRejectedEvenIfNoTaskInheritsIt(t *testing.T) {
	for defaults, expected := range map[string]string{
		`"retries": 1`: `unknown key "retries"`, `"retryCount": -1`: "retryCount", `"priority": "high"`: "priority",
		`"onError": "T"`: `write "t"`, `"onEnd": " ｔ."`: `write "t"`,
		`"remote": true`: "kind", `"steps": []`: "kind", `"defaultSuccessors": []`: "defaultSuccessors",
		`"limits": {"memory": "1"}`: "limits.memory", `"env_file": "missing"`: "env_file", `"files": {"size": 1}`: "size",
		`"resident": {"maxJobs": -1}`: "maxJobs", `"options": {"shell": true}`: "shell", `"container": {}`: "image",
		`"schedule": [{"cron": "x"}]`: "schedule.0.cron", `"hook": {"events": []}`: "hook.events", `"prefetch": 0`: "prefetch",
		`"partition": {"onConflict": "x"}`: "onConflict", `"arguments": [{"pattern": "("}]`: "pattern",
	} {
		for _, task := range []string{`"execFile": "true"`, `"execFile": "true", "resident": true`, `"remote": true`} {
			_, err := parseWithDefaults(defaults, task)
			assert.ErrorContains(t, err, "list.json:2:", defaults)
			assert.ErrorContains(t, err, expected, defaults)
		}
	}
}

func TestConfiningOrAmbiguousDefaultIsNotDropped(t *testing.T) {
	const command = `"execFile": "true",`
	for _, tc := range []struct{ defaults, task, key string }{
		{`"container": {"image": "i"}`, command + `"keepChildren": true`, "container"},
		{`"container": {"image": "i", "memory": "1g"}`, command + `"limits": {"memory": "1gb"}`, "container"},
		{`"container": {"image": "i", "memory": "1g"}, "limits": {"memory": "1gb"}`, command, "limits"},
		{`"options": {"uid": 1, "cwd": "a"}`, command + `"container": {"image": "i"}`, "options"},
		{`"arguments": [{"name": "inputDir"}]`, command + `"files": true`, "arguments"},
		{`"args": ["-c", "{a}"]`, `"execFile": "sh", "arguments": [{"name": "a"}]`, "args"},
		{`"hook": {"events": ["push"], "argument": ["{after}"]}`, command, "hook"},
		{`"concurrentExecLimit": 1, "prefetch": 4`, command, "prefetch"},
		{`"partition": {"key": "{misspelled}"}`, command + `"arguments": [{"name": "a"}]`, "partition"},
	} {
		_, err := parseWithDefaults(tc.defaults, tc.task)
		assert.ErrorContains(t, err, tc.key+" comes from $defaults", tc)
	}
}

func TestDefaultSuccessorsSkipReachableTasks(t *testing.T) {
	list, err := parseWithDefaults(`"execFile": "true", "onError": "alert", "onEnd": "flow"`, `"onEnd": "own"`,
		`"alert": {"onError": "page"}, "page": {}, "flow": {"steps": [{"name": "a", "taskName": "step"}]}, "step": {}, "own": {}`)
	require.NoError(t, err)
	successors := map[string]string{}
	for name, task := range list.Tasks {
		successors[name] = task.OnEnd + "/" + task.OnError
	}
	assert.Equal(t, map[string]string{"t": "own/alert", "own": "flow/alert", "alert": "/page", "page": "/", "flow": "/", "step": "/"}, successors)
	assert.Equal(t, []string{"onError"}, list.Tasks["t"].DefaultSuccessors)
}

func TestDefaultPartitionSkipsTasksThatCannotTakeIt(t *testing.T) {
	const arguments = `"arguments": [{"name": "a", "default": "x"}]`
	list, err := parseWithDefaults(`"execFile": "true", "partition": {"key": "{a}", "onConflict": "skip"}`, arguments+`, "onError": "alert"`,
		`"alert": {`+arguments+`}, "step": {`+arguments+`}, "flow": {"steps": [{"name": "a", "taskName": "step"}]}`)
	require.NoError(t, err)
	for name, task := range list.Tasks {
		assert.Equal(t, name == "t", task.Partition != nil, name)
	}
}
