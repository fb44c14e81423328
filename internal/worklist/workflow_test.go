package worklist

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// formatWorkflowList returns a worklist whose task "w", on line 2, has keys.
func formatWorkflowList(keys string) string {
	return `{
"w": {` + keys + `},
"any": {"execFile": "true"},
"typed": {"execFile": "true", "arguments": [{"name": "size", "enum": ["s", "l"]}, {"name": "file", "default": "f"}]},
"skipping": {"execFile": "true", "partition": {"onConflict": "skip"}},
"inner": {"steps": [{"name": "a", "taskName": "any"}]}}`
}

const validSteps = `"steps": [{"name": "a", "taskName": "any"}]`

func formatSteps(count int) string {
	var steps []string
	for index := range count {
		steps = append(steps, fmt.Sprintf(`{"name": "s%d", "taskName": "any"}`, index))
	}
	return `"steps": [` + strings.Join(steps, ",") + `]`
}

func TestInvalidWorkflowIsRejectedWithItsLine(t *testing.T) {
	withFirstStep := func(keys string) string {
		return `"arguments": [{"name": "database"}, {"name": "rest", "repeat": true}], "steps": [{` + keys + `}, {"name": "b", "taskName": "any"}]`
	}
	withSecondStep := func(keys string) string {
		return `"steps": [{"name": "dump", "taskName": "any"}, {"taskName": "any", ` + keys + `}]`
	}
	withArguments := func(task, arguments string) string {
		return withFirstStep(`"name": "a", "taskName": "` + task + `", "argument": ` + arguments)
	}
	errorsByKeys := map[string]string{
		formatSteps(0):                                                      "w.steps: has 0 steps",
		formatSteps(MaxSteps + 1):                                           "w.steps: has 101 steps",
		withFirstStep(`"taskName": "any"`):                                  "name: is missing",
		withFirstStep(`"name": "a"`):                                        "taskName: is missing",
		withSecondStep(`"name": ".."`):                                      "must be a directory name",
		withSecondStep(`"name": "x/y"`):                                     "must be a directory name",
		withSecondStep(`"name": "DUMP"`):                                    "is the name of an earlier step",
		withSecondStep(`"name": "b", "dependsOn": ["dumb"]`):                `unknown step "dumb"; did you mean`,
		withSecondStep(`"name": "b", "dependsOn": ["b"]`):                   "is this step",
		withSecondStep(`"name": "b", "dependsOn": ["dump", "dump"]`):        "is listed twice",
		withSecondStep(`"name": "b", "dependsOn": ["dump"], "runIf": "x"`):  `runIf: is "x"`,
		withSecondStep(`"name": "b", "runIf": "failure"`):                   "has no effect without dependsOn",
		withSecondStep(`"name": "b", "dependOn": []`):                       "dependOn",
		withFirstStep(`"name": "a", "taskName": "any", "dependsOn": ["b"]`): `"b" is a later step`,
		withArguments("typd", `[]`):                                         `unknown task "typd"; did you mean`,
		withArguments("inner", `[]`):                                        "is a workflow",
		withArguments("w", `[]`):                                            "is a workflow",
		withArguments("skipping", `[]`):                                     `partition.onConflict "skip"`,
		withArguments("any", `["{databse}"]`):                               "{databse} matches no rule in arguments; did you mean",
		withArguments("any", `["{database.sql"]`):                           "{database has no closing brace",
		withArguments("any", `["\u0000"]`):                                  "NUL",
		withArguments("typed", `["xl", "{database}"]`):                      "argument 1 (size) must be one of",
		withArguments("typed", `["{database}", "-f"]`):                      "argument 2 (file) must not start with",
		withArguments("typed", `[]`):                                        "argument 1 (size) is missing",
		withArguments("typed", `["{rest}", "s", "f", "g"]`):                 "too many arguments",
		withArguments("typed", `["{database}"]`) + `, "schedule": {"cron": "@daily", "argument": ["xl"]}`: `schedule.argument: in the step "a", argument 1 (size)`,
	}
	for _, setting := range []string{
		`"execFile": "true"`, `"args": []`, `"env": {}`, `"options": {}`, `"resident": true`, `"files": true`, `"remote": true`,
		`"messageFile": true`, `"container": {"image": "i"}`, `"bundle": {"name": "b", "version": "1"}`, `"runtime": "gpu"`,
		`"retryCount": 1`, `"retryDelaySeconds": 2`, `"retryLogic": "LINEAR_BACKOFF"`, `"maxRetryDelaySeconds": 1`, `"terminalExitCodes": [1]`,
		`"lostRetryCount": 0`, `"responseTimeoutSeconds": 1`, `"outputLimit": 1`, `"prefetch": 2`,
	} {
		errorsByKeys[validSteps+", "+setting] = "w." + strings.Split(setting, `"`)[1] + ": has no effect on a workflow"
	}
	for keys, expected := range errorsByKeys {
		_, err := parseList(formatWorkflowList(keys))
		assert.ErrorContains(t, err, expected, keys)
		assert.ErrorContains(t, err, "list.json:2:", keys)
	}
}

func TestSuccessorCycleThroughStepIsRejected(t *testing.T) {
	_, err := parseList(`{"a": {"execFile": "true", "onError": "w"}, "w": {"steps": [{"name": "s", "taskName": "a"}]}}`)
	assert.ErrorContains(t, err, "cycle (a → w → a)")
}

func TestStepArgumentsExpandLikeArgs(t *testing.T) {
	list, err := parseList(formatWorkflowList(`"arguments": [{"name": "a"}, {"name": "b", "default": "B"}, {"name": "tags", "repeat": true}],
		"steps": [{"name": "s", "taskName": "any", "argument": ["{a}.{b}", "--tag={tags}", 5, "${HOME}", "{\"k\": 1}"]}]`))
	require.NoError(t, err)
	workflow := list.Tasks["w"]
	assert.Equal(t, []string{"{b}.B", "5", "${HOME}", `{"k": 1}`}, workflow.ExpandStepArguments(workflow.Steps[0], []string{"{b}"}))
	assert.Equal(t, []string{"A.C", "--tag=x", "--tag=y", "5", "${HOME}", `{"k": 1}`},
		workflow.ExpandStepArguments(workflow.Steps[0], []string{"A", "C", "x", "y"}))
}

func TestPublishedWorkflowIsValidatedLikeLoadedOne(t *testing.T) {
	list, err := parseList(formatWorkflowList(formatSteps(MaxSteps)))
	require.NoError(t, err)
	definitions := map[string]*Definition{}
	for name, task := range list.Tasks {
		definitions[name] = &task.Definition
	}
	encoded, err := json.Marshal(definitions)
	require.NoError(t, err)
	parsed, err := ParseDefinitions(encoded)
	require.NoError(t, err)
	assert.Equal(t, definitions, parsed)

	for text, expected := range map[string]string{
		`{"w": {` + validSteps + `}}`:                             `unknown task "any"`,
		`{"any": {}, "w": {"retryCount": 1, ` + validSteps + `}}`: "has no effect on a workflow",
		`{"any": {}, "w": {` + formatSteps(MaxSteps+1) + `}}`:     "has 101 steps",
	} {
		_, err := ParseDefinitions([]byte(text))
		assert.ErrorContains(t, err, expected)
	}
}
