package worklist

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestListPlaceholderWarningsReportsOnlyProbableMistakes(t *testing.T) {
	for command, expected := range map[string]string{
		"cat {flie}":               "{flie} in args",
		"cp {file} {File}.bak":     "{File} in args",
		"cat --input={path}":       "{path} in args",
		"cat {file} {messageFile}": `set "messageFile": true`,
		"cat {file}":               "",
		"echo {file} {other}":      "",
		"awk {print}":              "",
		"echo ${files} {} {1}":     "",
		"curl -w %{http_code}":     "",
	} {
		list, err := parseCommand(t, command, `[{"name": "file"}]`)
		require.NoError(t, err, command)
		warnings := list.Tasks["t"].ListPlaceholderWarnings()
		assert.Equal(t, expected == "", len(warnings) == 0, "%s: %q", command, warnings)
		assert.Contains(t, strings.Join(warnings, "\n"), expected, command)
	}
}
