// Package suggest finds the known name that is most similar to a misspelled one.
package suggest

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

var separatorRemover = strings.NewReplacer("_", "", "-", "", " ", "")

// FindClosest returns the candidate with the smallest edit distance to input, or "" if none is
// similar enough. It ignores case and separators, so retry_count matches retryCount.
func FindClosest(input string, candidates []string) string {
	input = normalizeName(input)
	inputLength := utf8.RuneCountInString(input)

	// A match may need 2 edits plus 1 per 10 characters, but never more than half of the input's length.
	maxDistance := min(inputLength/2, 2+inputLength/10)
	closest := ""
	for _, candidate := range candidates {
		normalized := normalizeName(candidate)
		// The difference in length is a lower bound of the distance. Checking it keeps a huge input cheap.
		lengthDifference := inputLength - utf8.RuneCountInString(normalized)
		if max(lengthDifference, -lengthDifference) > maxDistance {
			continue
		}
		if distance := levenshtein.ComputeDistance(input, normalized); distance <= maxDistance {
			closest = candidate
			maxDistance = distance - 1 // a later candidate must be strictly closer
		}
	}
	return closest
}

// FormatSuggestion returns the remedy for an error message about an unknown input. It proposes
// the closest candidate, or lists all candidates if none is similar.
func FormatSuggestion(input string, candidates []string) string {
	if closest := FindClosest(input, candidates); closest != "" {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return "use one of " + strings.Join(candidates, ", ")
}

func normalizeName(name string) string {
	return strings.ToLower(separatorRemover.Replace(name))
}
