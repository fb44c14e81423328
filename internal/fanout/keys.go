package fanout

import (
	"crypto/sha256"
	"fmt"

	"github.com/google/uuid"
)

// keyGenerator gives each item an idempotency key, which makes a submit request safe to repeat.
type keyGenerator struct {
	options     *Options
	runID       uuid.UUID
	occurrences occurrenceCounter
}

func newKeyGenerator(options *Options) *keyGenerator {
	return &keyGenerator{options: options, runID: uuid.New()}
}

// generateKey returns the key of item. In a named run it depends only on the name, the job's
// arguments and the number of equal items before it, so it is the same in a rerun with edited input.
func (g *keyGenerator) generateKey(item *Item) (string, error) {
	resumeName, runKey := g.options.ResumeName, g.options.Template.IdempotencyKey
	if resumeName == "" && runKey == "" {
		return fmt.Sprintf("map:%x:%d", g.runID[:], item.Number), nil
	}
	// Length prefixes keep the encoding unambiguous.
	var content []byte
	for _, field := range append([]string{resumeName, runKey}, g.options.buildJob(item).Arguments...) {
		content = fmt.Appendf(content, "%d:%s", len(field), field)
	}
	sum := sha256.Sum256(content)
	occurrence, err := g.occurrences.increment(digest(sum[:digestBytes]))
	return fmt.Sprintf("map:%x:%d", sum[:digestBytes], occurrence), err
}

func (g *keyGenerator) close() { g.occurrences.close() }
