package ticket

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseProgressAcceptsOnlyNumberFromZeroToOne(t *testing.T) {
	for message, expected := range map[string]float64{`{"progress":0}`: 0, `{"step":[],"progress":25e-2}`: 0.25, `{"progress":1}`: 1} {
		assert.Equal(t, &expected, ParseProgress([]byte(message)), message)
	}
	for _, message := range []string{
		``, `null`, `0.5`, `[0.5]`, `{}`, `{"progress":null}`, `{"progress":"0.5"}`, `{"Progress":0.5}`,
		`{"progress":-0.1}`, `{"progress":1.1}`, `{"progress":1e999}`, `{"step":{"progress":0.5}}`,
	} {
		assert.Nil(t, ParseProgress([]byte(message)), message)
	}
}
