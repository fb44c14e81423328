package view

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTaskPickerExplainsWhyItIsEmpty(t *testing.T) {
	for isOutOfScope, expected := range map[bool]string{true: "This token can run no task", false: "No tasks yet"} {
		var page strings.Builder
		require.NoError(t, Render(&page, Viewer{}, TaskPicker{IsOutOfScope: isOutOfScope}))
		assert.Contains(t, page.String(), expected)
	}
}
