package queue

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// listMatches returns the first group of each match of pattern in the files of globs, except tests.
func listMatches(t *testing.T, pattern string, globs ...string) (matches []string) {
	t.Helper()
	expression := regexp.MustCompile(pattern)
	for _, glob := range globs {
		paths, err := filepath.Glob(glob)
		require.NoError(t, err)
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			for _, match := range expression.FindAllSubmatch(source, -1) {
				matches = append(matches, string(match[1]))
			}
		}
	}
	require.NotEmpty(t, matches, pattern)
	return matches
}

func TestEveryCommandHasPermissionProbe(t *testing.T) {
	covered := []string{"CONFIG", "BGREWRITEAOF"} // only the private Redis gets these
	covered = append(covered, listMatches(t, `commandProbe\{name: "([A-Z]+)"`, "server.go")...)
	covered = append(covered, listMatches(t, `\{ '([A-Z]+)'`, "lua/probe_commands.lua")...)
	for _, probe := range new(Queue).listCommandProbes() {
		covered = append(covered, probe.name)
	}

	used := listMatches(t, `call\('([A-Z]+)'`, "lua/*.lua", "lua/lib/*.lua")
	used = append(used, listMatches(t, `(?:Command|Send|Do)\((?:ctx, )?"([A-Z]+)"`, "*.go")...)
	for _, command := range used {
		assert.Contains(t, covered, command, "add %s to lua/probe_commands.lua", command)
	}
}
