package worklist

import (
	"encoding/json/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFilesLimitIsParsedAndPublished(t *testing.T) {
	for value, expected := range map[string]*Files{
		`false`: nil, `true`: {1 << 30}, `{}`: {1 << 30}, `{"maxSize": "2kb"}`: {2048}, `{"maxSize": 5}`: {5},
	} {
		task := mustParseTask(t, `"execFile": "x", "files": `+value)
		published, err := json.Marshal(map[string]Definition{"t": task.Definition})
		require.NoError(t, err)
		definitions, err := ParseDefinitions(published)
		require.NoError(t, err)
		assert.Equal(t, expected, definitions["t"].Files, value)
	}
}

func TestFilesIsRejectedWhereItCannotApply(t *testing.T) {
	for keys, expected := range map[string]string{
		`"files": true, "remote": true`:                                        "has no effect on a remote task",
		`"files": true, "execFile": "x", "resident": true`:                     "cannot work for a resident task",
		`"files": true, "execFile": "x", "prefetch": 2`:                        "cannot be combined with files",
		`"files": true, "execFile": "x", "keepChildren": true`:                 "cannot be combined with keepChildren",
		`"files": true, "execFile": "x", "arguments": [{"name": "outputDir"}]`: "cannot be outputDir",
		`"files": {"maxSize": "0"}, "execFile": "x"`:                           "must be a size",
		`"files": {"maxSize": "big"}, "execFile": "x"`:                         "must be a size",
		`"files": "1gb", "execFile": "x"`:                                      "must be true, or an object",
	} {
		_, err := loadList("worklist.json", func(string) ([]byte, error) { return []byte(`{"t": {` + keys + `}}`), nil })
		assert.ErrorContains(t, err, expected, keys)
	}
}

func TestDirectoryPlaceholdersNeedFiles(t *testing.T) {
	for keys, expected := range map[string][]string{
		`"files": true`:                       {"/in", "/out/a", "value"},
		`"files": false`:                      {"{inputDir}", "{outputDir}/a", "value"},
		`"arguments": [{"name": "inputDir"}]`: {"value", "{outputDir}/a"},
	} {
		task := mustParseTask(t, `"execFile": "x", "args": ["{inputDir}", "{outputDir}/a"], `+keys)
		argv, err := task.BuildArgv([]string{"value"}, JobPaths{InputDir: "/in", OutputDir: "/out"})
		require.NoError(t, err)
		assert.Equal(t, expected, argv, keys)
		assert.Equal(t, task.Files == nil, len(task.ListPlaceholderWarnings()) > 0, keys)
	}
}
