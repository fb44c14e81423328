package cli

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryCommandHasExample(t *testing.T) {
	var assertExamples func(command *cobra.Command)
	assertExamples = func(command *cobra.Command) {
		assert.Contains(t, command.Example, command.Name())
		for _, subcommand := range command.Commands() {
			assertExamples(subcommand)
		}
	}
	assertExamples(newRootCommand())
}

func TestStopRejectsNameWithAll(t *testing.T) {
	t.Chdir(t.TempDir())
	require.ErrorContains(t, executeCommand([]string{"stop", "--name", "gpu", "--all"}), "--name and --all")
}
