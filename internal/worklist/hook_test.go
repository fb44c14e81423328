package worklist

import (
	"regexp"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestInvalidHookIsRejected(t *testing.T) {
	const rules = `, "arguments": [{"name": "commit"}]`
	for keys, expected := range map[string]string{
		`"hook": "push"`:                                  "t.hook: must be an object",
		`"hook": {"event": ["push"]}`:                     `did you mean "events"?`,
		`"hook": {"events": []}`:                          "t.hook.events: must list at least one event",
		`"hook": {"events": [""]}`:                        "t.hook.events: must list at least one event",
		`"hook": {"match": {"ref": []}}`:                  `t.hook.match: "ref" has no glob`,
		`"hook": {"match": {"commits[0].id": "*"}}`:       `t.hook.match: has the invalid path "commits[0].id"`,
		`"hook": {"match": {".ref": "*"}}`:                `t.hook.match: has the invalid path ".ref"`,
		`"hook": {"match": {"a.*.b": "*", "c.*.b": "*"}}`: `has the invalid path "c.*.b"; use "*" once`,
		`"hook": {"match": {"a.*.*": "*"}}`:               `has the invalid path "a.*.*"`,
		`"hook": {"argument": ["{a.*}"]}` + rules:         `has the invalid path "a.*"`,
		`"hook": {"argument": ["{after}"]}`:               "t.hook.argument: needs rules for the payload's values",
		`"hook": {"argument": ["{a}", "{b}"]}` + rules:    "has 2 entries, but the task's arguments accept 1",
		`"hook": {"events": ["push"]}` + rules:            "has no entry for the required argument 1 (commit)",
		`"hook": {"argument": ["{a..b}"]}` + rules:        `has the invalid path "a..b"`,
		`"hook": {"argument": ["{a}\u0000"]}` + rules:     "contains a NUL",
		`"hook": {"argument": ["-f"]}` + rules:            `must not start with "-"`,
		`"hook": {"argument": ["--{a}"]}` + rules:         `"--{a}" lets the payload complete a flag's name`,
		`"hook": {"argument": ["-v{a}"]}` + rules:         `"-v{a}" lets the payload complete a flag's name`,
		`"hook": {"argument": ["--no-{a}=1"]}` + rules:    `"--no-{a}=1" lets the payload complete a flag's name`,
		`"hook": {"argument": ["--commit={a}"]}` + rules:  `"--commit={a}" starts with "-", which its rule in arguments rejects`,

		`"hook": {"argument": ["v{a}"]}, "arguments": [{"enum": ["eu", "us"]}]`: `no expansion of "v{a}" satisfies its rule`,
		`"hook": {"argument": ["{a}/{b}"]}, "arguments": [{"pattern": "\\w+"}]`: `no expansion of "{a}/{b}" satisfies its rule`,
	} {
		assertRejected(t, "", keys, expected)
	}
}

func FuzzTemplateCheckAcceptsEveryMatchingExpansion(f *testing.F) {
	f.Add(`v\d+\.\d+`, "v", "1", ".2")
	f.Add(`(?i)^--NAME=.*$`, "--name=", "", "")
	f.Add(`(?s)(a|bc)*.\b`, "", "bca", "é")
	f.Fuzz(func(t *testing.T, pattern, prefix, value, suffix string) {
		expression, err := regexp.Compile(pattern)
		if err != nil || !utf8.ValidString(prefix) || !utf8.ValidString(suffix) {
			return
		}
		expression.Longest()
		expansion := prefix + value + suffix
		if match := expression.FindStringIndex(expansion); match != nil && match[1]-match[0] == len(expansion) {
			assert.True(t, canMatchPattern([]string{prefix, suffix}, pattern))
		}
	})
}
