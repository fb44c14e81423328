package integration

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestArgumentRulesValidateAndSubstitute(t *testing.T) {
	t.Parallel()
	shared := harness.New(t, harness.Setup{Worklist: `{
	  "resize": {
	    "execFile": "printf",
	    "args": ["<%s>", "{file}", "-resize", "{size}", "small/{file}", "{other}"],
	    "arguments": [{"name": "file", "pattern": "\\w+\\.png|none"}, {"name": "size", "enum": ["200x", "800x"], "default": "200x"}]
	  },
	  "many":   {"execFile": "printf", "args": ["<%s>", "{b}"], "arguments": [{"name": "a"}, {"name": "b"}, {"name": "rest", "repeat": true}]},
	  "none":   {"execFile": "printf", "args": ["fixed"], "arguments": []},
	  "any":    {"execFile": "printf", "args": ["<%s>", "fixed"]},
	  "inline": {"execFile": "sh", "args": ["-c", "printf '<%s>' \"$1\"", "sh", "{word}"], "arguments": [{"name": "word"}]}
	}`})
	shared.StartUp()

	for _, tc := range []struct {
		command  []string
		expected string
	}{
		{[]string{"resize", "a.png", "800x"}, "<a.png><-resize><800x><small/a.png><{other}>"},
		{[]string{"resize", "a.png"}, "<a.png><-resize><200x><small/a.png><{other}>"},
		{[]string{"many", "1", "2"}, "<2><1>"},
		{[]string{"many", "1", "{a}", "3", "4"}, "<{a}><1><3><4>"},
		{[]string{"none"}, "fixed"},
		{[]string{"any", "--flag", ""}, "<fixed><--flag><>"},
		{[]string{"inline", "a; echo $(echo b)"}, "<a; echo $(echo b)>"},
	} {
		t.Run(fmt.Sprint("runs ", tc.command), func(t *testing.T) {
			assert.Equal(t, tc.expected, shared.WithTest(t).RunJob(tc.command[0], tc.command[1:]...).Stdout)
		})
	}
	for _, tc := range []struct {
		command       []string
		expectedError string
	}{
		{[]string{"resize"}, "file"},
		{[]string{"resize", "../a.png"}, "file"},
		{[]string{"resize", "a.png.sh"}, "file"},
		{[]string{"resize", "a.png\n"}, "file"},
		{[]string{"resize", "a.png", "1x"}, "size"},
		{[]string{"resize", "a.png", "200x", "more"}, "argument"},
		{[]string{"many", "1", "2", "3", "-rf"}, "rest"},
		{[]string{"none", "one"}, "argument"},
	} {
		t.Run(fmt.Sprintf("rejects %q", tc.command), func(t *testing.T) {
			response := shared.WithTest(t).PostJob(harness.Job{Task: tc.command[0], Argument: tc.command[1:]})
			assert.Contains(t, response.RequireError(http.StatusBadRequest, "bad_arguments"), tc.expectedError)
		})
	}
}
