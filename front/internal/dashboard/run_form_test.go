package dashboard

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/front/internal/dashboard/view"
	"workaholic/internal/ticket"
)

func TestBuildSubmissionCopiesFormFields(t *testing.T) {
	job, err := buildSubmission(view.RunForm{
		Task: "t", Values: []string{"a"}, Lines: "b\nc\n", Input: "\xff", Delay: "1.5", Domain: "eu", Version: "2",
	})
	require.NoError(t, err)
	assert.Equal(t, ticket.Submission{
		Task: "t", Domain: "eu", Input: []byte("\xff"), Delay: 1500 * time.Millisecond,
		Request: ticket.Request{Arguments: []string{"a", "b", "c"}, Version: "2"},
	}, job)
}

func TestBuildSubmissionTreatsJSONInputLikeTheAPI(t *testing.T) {
	for input, expected := range map[string]struct {
		input  string
		isJSON bool
	}{
		`{"b": 1.0, "a": ["\u0041"]}`: {`{"b":1.0,"a":["A"]}`, true},
		`"a\nb"`:                      {"a\nb", false},
		`null`:                        {"", false},
		``:                            {"", false},
	} {
		job, err := buildSubmission(view.RunForm{Task: "t", Input: input, InputIsJSON: true})
		require.NoError(t, err, input)
		assert.Equal(t, expected.input, string(job.Input), input)
		assert.Equal(t, expected.isJSON, job.Request.InputIsJSON, input)
	}
}

func TestBuildSubmissionRejectsInvalidForm(t *testing.T) {
	for expected, form := range map[string]view.RunForm{
		"no taskName":        {},
		"the delay":          {Task: "t", Delay: "-1"},
		"not JSON":           {Task: "t", Input: `{"a": 1, "a": 2}`, InputIsJSON: true},
		"UTF-8":              {Task: "t", Lines: "\xff"},
		"NUL":                {Task: "t", Values: []string{"\x00"}},
		"control characters": {Task: "t", Domain: "a\nb"},
	} {
		_, err := buildSubmission(form)
		assert.ErrorContains(t, err, expected)
	}
}
