package suggest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFindClosestReturnsSimilarCandidateOrNothing(t *testing.T) {
	candidates := []string{"port", "host", "db", "retryCount", "lostRetryCount", "größe"}
	for input, expected := range map[string]string{
		"prot": "port", "HOST": "host", "retry_count": "retryCount", "lostRetryCont": "lostRetryCount", "große": "größe",
		"banana": "", "x": "", "": "", strings.Repeat("port", 1<<20): "",
	} {
		assert.Equal(t, expected, FindClosest(input, candidates), "%.20s", input)
	}
}

func TestFormatSuggestionProposesClosestOrListsAll(t *testing.T) {
	assert.Equal(t, `did you mean "json"?`, FormatSuggestion("jsno", []string{"text", "json"}))
	assert.Equal(t, "use one of text, json", FormatSuggestion("logfmt", []string{"text", "json"}))
}
