package worklist

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	resizeKeys = `"args": ["{file}", "{size}", "small/{file}"],
		"arguments": [{"name": "file", "pattern": "\\w+\\.png|x"}, {"name": "size", "enum": ["2x", "8x"], "default": "2x"}]`
	repeatKeys = `"args": ["{a}={more}", "end"], "arguments": [{"name": "a"}, {"name": "more", "repeat": true}]`
)

func TestBuildArgvSubstitutesPlaceholders(t *testing.T) {
	for _, testCase := range []struct{ keys, request, expected string }{
		{`"args": ["{a}", "{messageFile}"]`, "-x {a}", "{a} {messageFile} -x {a}"},
		{resizeKeys, "a.png", "a.png 2x small/a.png"},
		{resizeKeys, "a.png 8x", "a.png 8x small/a.png"},
		{`"args": ["{b}"], "arguments": [{"name": "a"}, {"name": "b"}, {"default": "c"}]`, "1 2", "2 1 c"},
		{`"args": ["{a}{b}", "{{a}}", "{}", "{c}", "}{"], "arguments": [{"name": "a"}, {"name": "b"}]`, "{b} {a}", "{b}{a} {{b}} {} {c} }{"},
		{repeatKeys, "k 1 2", "k=1 k=2 end"},
		{repeatKeys, "k", "end"},
		{`"arguments": [{"repeat": true, "default": "d"}]`, "", "d"},
		{`"arguments": [{"repeat": true}]`, "1 2 3", "1 2 3"},
		{`"args": ["-o{messageFile}"], "messageFile": true`, "{messageFile}", "-o/m {messageFile}"},
	} {
		argv, err := mustParseTask(t, `"execFile": "x", `+testCase.keys).BuildArgv(strings.Fields(testCase.request), JobPaths{MessageFile: "/m"})
		require.NoError(t, err)
		assert.Equal(t, strings.Fields(testCase.expected), argv, testCase.keys)
	}
}

func TestBuildArgvRejectsInvalidArguments(t *testing.T) {
	for _, testCase := range []struct{ keys, request, expected string }{
		{resizeKeys, "", "argument 1 (file) is missing"},
		{resizeKeys, "../a.png", "argument 1 (file) must match"},
		{resizeKeys, "a.png\n", "argument 1 (file) must match"},
		{resizeKeys, "a.png;x", "argument 1 (file) must match"},
		{resizeKeys, "a.png 9x", `argument 2 (size) must be one of ["2x" "8x"]`},
		{resizeKeys, "a.png 2x 2x", "too many arguments"},
		{repeatKeys, "k 1 -rf", `argument 3 (more) must not start with "-"`},
		{`"arguments": []`, "a", "too many arguments"},
		{`"args": []`, "a\x00", "NUL"},
	} {
		request := strings.FieldsFunc(testCase.request, func(r rune) bool { return r == ' ' })
		_, err := mustParseTask(t, `"execFile": "x", `+testCase.keys).BuildArgv(request, JobPaths{})
		assert.ErrorContains(t, err, testCase.expected)
	}
}

// FuzzBuildArgvAgreesWithReplacer compares substitution with strings.Replacer, which also makes a single pass.
func FuzzBuildArgvAgreesWithReplacer(f *testing.F) {
	f.Add("{{a}-{b}}{c}{", "{b}", "}")
	f.Fuzz(func(t *testing.T, arg, a, b string) {
		task := Task{Args: []string{arg}, Arguments: []ArgumentRule{{Name: "a"}, {Name: "b"}}}
		if argv, err := task.BuildArgv([]string{a, b}, JobPaths{}); err == nil {
			assert.Equal(t, strings.NewReplacer("{a}", a, "{b}", b).Replace(arg), argv[0])
		}
	})
}

// FuzzMatchGlobAgreesWithRegexp compares globs with equivalent regular expressions.
func FuzzMatchGlobAgreesWithRegexp(f *testing.F) {
	for _, pattern := range []string{"", "*", "a*", "*.b", "a?b*", "*a*b", "[a]", "?", "**é"} {
		for _, name := range []string{"", "a", "A", "a/b.b", "aab", "[a]", "é", "*"} {
			f.Add(pattern, name)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		actual := MatchGlob(pattern, name)
		quoted := strings.NewReplacer(`\\`, `\\`, `\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
		if expression, err := regexp.Compile(`(?s)^` + quoted + `$`); err == nil && utf8.ValidString(name) {
			assert.Equal(t, expression.MatchString(name), actual)
		}
	})
}
