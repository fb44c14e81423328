package worklist

import (
	"io/fs"
	"strings"
	"syscall"
	"testing"
	"time"

	"encoding/json/v2"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parseList(text string) (*List, error) {
	files := map[string]string{"/w/list.json": text, "/w/.env": "A=file\nB=file\n"}
	return loadList("/w/list.json", func(path string) ([]byte, error) {
		if text, ok := files[path]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	})
}

func mustParseTask(t *testing.T, keys string) *Task {
	t.Helper()
	list, err := parseList(`{"t": {` + keys + `}}`)
	require.NoError(t, err, keys)
	return list.Tasks["t"]
}

const worklistWithAllKeys = `{"$schema": "x", "Ré.size 1": {
	"execFile": "bin/private", "description": "d", "args": ["private", 5], "arguments": [{"name": "n", "default": ""}],
	"options": {"cwd": "sub", "env": {}, "timeout": "1500", "killSignal": "int", "maxBuffer": 9, "uid": 0, "gid": 7,
		"shell": false, "encoding": "utf8", "windowsHide": true},
	"env": {"B": "private"}, "env_file": ".env", "killGraceSeconds": 0.5, "lingerSeconds": 2, "keepChildren": true, "messageFile": true,
	"retryCount": 1, "retryDelaySeconds": 2, "retryLogic": "linear_backoff", "maxRetryDelaySeconds": 3, "terminalExitCodes": [4],
	"lostRetryCount": 0, "responseTimeoutSeconds": 5, "timeoutSeconds": 6, "pollTimeoutSeconds": 7, "concurrentExecLimit": 8,
	"rateLimitPerFrequency": 9, "rateLimitFrequencyInSeconds": 10, "outputLimit": 11, "runtime": "gpu",
	"schedule": {"cron": "@daily"}, "onEnd": "none", "onError": "elsewhere",
}, "none": {"execFile": "true", "arguments": []}, "any": {"execFile": "true", "options": {"cwd": null, "env": null}}}`

func TestLoadParsesAllKeys(t *testing.T) {
	list, err := parseList(worklistWithAllKeys)
	require.NoError(t, err)
	assert.Equal(t, []string{"Ré.size 1", "any", "none"}, list.Names())
	assert.Equal(t, &Task{
		Name: "Ré.size 1", ExecFile: "/w/sub/bin/private", Args: []string{"private", "5"}, Dir: "/w/sub",
		ReplaceEnv: []string{}, Env: []string{"A=file", "B=file", "B=private"},
		Timeout: 1500 * time.Millisecond, KillGrace: 500 * time.Millisecond, Linger: 2 * time.Second, KillSignal: syscall.SIGINT, MaxBuffer: 9,
		UID: new(uint32(0)), GID: new(uint32(7)), KeepChildren: true, MessageFile: true,
		Description: "d", Arguments: []ArgumentRule{{Name: "n", Default: new("")}}, Runtime: "gpu",
		Schedule:   Schedules{{Cron: "@daily", Timezone: "UTC", Argument: []string{}}},
		RetryCount: 1, RetryDelaySeconds: 2, RetryLogic: RetryLinearBackoff, MaxRetryDelaySeconds: 3, TerminalExitCodes: []int{4},
		ResponseTimeoutSeconds: 5, TimeoutSeconds: 6, PollTimeoutSeconds: 7, ConcurrentExecLimit: 8,
		RateLimitPerFrequency: 9, RateLimitFrequencyInSeconds: 10, OutputLimit: 11, OnEnd: "none", OnError: "elsewhere",
	}, list.Tasks["Ré.size 1"])
}

func TestLoadAppliesDefaults(t *testing.T) {
	task := mustParseTask(t, `"execFile": "true"`)
	assert.Equal(t, &Task{
		Name: "t", Definition: task.Definition, ExecFile: "true", Dir: "/w", KillGrace: 10 * time.Second, Linger: 5 * time.Second, KillSignal: syscall.SIGTERM,
	}, task)
	published, err := json.Marshal(task.Definition)
	require.NoError(t, err)
	assert.JSONEq(t, `{"description": "", "runtime": "cpu", "retryCount": 0, "retryDelaySeconds": 1, "retryLogic": "FIXED",
		"maxRetryDelaySeconds": 0, "terminalExitCodes": [], "lostRetryCount": 2, "responseTimeoutSeconds": 30, "timeoutSeconds": 0,
		"pollTimeoutSeconds": 0, "concurrentExecLimit": 0, "rateLimitPerFrequency": 0, "rateLimitFrequencyInSeconds": 1,
		"outputLimit": 1048576}`, string(published))
}

func TestLoadRejectsInvalidTaskKeys(t *testing.T) {
	for keys, expected := range map[string]string{
		`"retries": 1`:                                              `list.json:2:1: t: unknown key "retries"`,
		`"retrycount": 1`:                                           `did you mean "retryCount"?`,
		`"execFile": "b"`:                                           `list.json:2:1: duplicate key "execFile"`,
		`"retryCount": -1`:                                          "list.json:2:1: t.retryCount: must be from 0 to",
		`"retryLogic": "LINEAR_BACKOF"`:                             `did you mean "LINEAR_BACKOFF"?`,
		`"timeoutSeconds": 1e300`:                                   "ten years",
		`"timeoutSeconds": 0.0001`:                                  "must be 0, or from 0.001",
		`"responseTimeoutSeconds": 0`:                               "must be from 0.1",
		`"outputLimit": 1e9`:                                        "must be from 0 to 268435456",
		`"terminalExitCodes": [1, 256]`:                             "list.json:2:26: t.terminalExitCodes.1: must be an exit code",
		`"options": {"shell": true}`:                                "t.options.shell: would turn arguments into code",
		`"options": {"killSignal": "SIGNOPE"}`:                      "is not a signal",
		`"options": {"uid": -1}`:                                    "t.options.uid: must be from 0",
		`"args": ["a\u0000"]`:                                       "t.args: contains a NUL",
		`"env": {"A=B": "c"}`:                                       "t.env: has a name",
		`"env_file": "missing"`:                                     "t.env_file: file does not exist",
		`"onError": "t"`:                                            "cycle (t → t)",
		`"arguments": [{"pattern": "a)|(b"}]`:                       "t.arguments.0.pattern: error parsing regexp",
		`"arguments": [{"enum": []}]`:                               "no value is valid",
		`"arguments": [{"name": "a"}, {"name": "a"}]`:               "is used twice",
		`"arguments": [{"name": "messageFile"}]`:                    "rename it",
		`"arguments": [{"repeat": true}, {}]`:                       "only the last rule",
		`"arguments": [{"default": "a"}, {}]`:                       "follows a rule with a default",
		`"arguments": [{"enum": ["a"], "default": "b"}]`:            "t.arguments.0.default: must be one of",
		`"schedule": {"cron": "0 0 3 * * *"}`:                       "list.json:2:14: t.schedule.cron: expected exactly 5 fields",
		`"schedule": {"cron": "0 0 30 2 *"}`:                        "matches no future time",
		`"schedule": {"cron": "@every 0s"}`:                         "at least 100ms",
		`"schedule": {"cron": "TZ=UTC @daily"}`:                     "belongs in timezone",
		`"schedule": {"cron": "@daily", "timezone": "Local"}`:       "t.schedule.timezone: unknown time zone",
		`"schedule": {"cron": "@daily"}, "arguments": [{}]`:         "t.schedule.argument: argument 1 is missing",
		`"schedule": {"cron": "@daily", "timezone": "Mars/Crater"}`: "t.schedule.timezone: unknown time zone",
	} {
		_, err := parseList("{\"t\": {\"execFile\": \"a\",\n" + keys + "}}")
		assert.ErrorContains(t, err, expected, keys)
	}
}

func TestLoadRejectsInvalidFiles(t *testing.T) {
	for text, expected := range map[string]string{
		``:              "the file is empty",
		`null`:          "must be an object of tasks",
		`{"t": "echo"}`: "t: must be an object",
		`{"t": {}}`:     "list.json:1:2: t.execFile: is missing",
		`{"a\nb": {}}`:  `"a\nb": a task's name`,
		`{"` + strings.Repeat("é", 101) + `": {}}`: "1 to 200 bytes",
		`{"a": {"execFile": "x", "onEnd": "b"}, "b": {"execFile": "x", "onError": "c"}, "c": {"execFile": "x", "onEnd": "b"}}`: "cycle (b → c → b)",
	} {
		_, err := parseList(text)
		assert.ErrorContains(t, err, expected)
	}
}

func TestBuildEnvironmentMergesAndFiltersVariables(t *testing.T) {
	workerEnvironment := []string{"A=worker", "KEPT=1", "WORKAHOLIC_FRONT_PASSWORD=hunter2"}
	const keys = `"execFile": "x", "env_file": ".env", "env": {"B": "env", "WORKAHOLIC_TICKET": "forged", "WORKAHOLIC_TOKEN": "own"}`
	assert.Equal(t, []string{"A=file", "KEPT=1", "B=env", "WORKAHOLIC_TOKEN=own"}, mustParseTask(t, keys).BuildEnvironment(workerEnvironment))
	assert.Equal(t, []string{"C=1", "A=file", "B=env", "WORKAHOLIC_TOKEN=own"}, mustParseTask(t, keys+`, "options": {"env": {"C": 1}}`).BuildEnvironment(workerEnvironment))
	assert.Equal(t, []string{}, mustParseTask(t, `"execFile": "x", "options": {"env": {}}`).BuildEnvironment(workerEnvironment))
}

func TestDefinitionExcludesCommand(t *testing.T) {
	list, err := parseList(worklistWithAllKeys)
	require.NoError(t, err)
	published, err := json.Marshal(list.Tasks["Ré.size 1"].Definition)
	require.NoError(t, err)
	assert.NotContains(t, string(published), "private")
}

// FuzzLoadedListSurvivesEncoding checks that whatever loads reaches the workers and the front unchanged.
func FuzzLoadedListSurvivesEncoding(f *testing.F) {
	for _, seed := range []string{worklistWithAllKeys, `{}`, `{"a": {"execFile": "env", "args": ["A=1", "perl", "-le", "1"], "schedule": {"cron": "*/5 1-3 * * mon"}}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		list, err := parseList(text)
		if err != nil {
			assert.Contains(t, err.Error(), "list.json")
			return
		}
		decoded, err := Decode(list.Encode())
		require.NoError(t, err)
		assert.Equal(t, list, decoded)
		for _, task := range list.Tasks {
			published, err := json.Marshal(task.Definition)
			require.NoError(t, err)
			var definition Definition
			require.NoError(t, json.Unmarshal(published, &definition))
			assert.Equal(t, task.Definition, definition)
		}
	})
}
