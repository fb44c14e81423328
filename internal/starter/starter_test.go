package starter

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/config"
	"workaholic/internal/worklist"
)

func TestJSONAndYAMLConfigsAreEquivalent(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "new")
	var configs []*config.Config
	for _, name := range []string{"config.json", "config.yml"} {
		_, err := WriteFiles(filepath.Join(directory, name))
		require.NoError(t, err)
		loaded, err := config.Load(config.Options{Path: filepath.Join(directory, name)})
		require.NoError(t, err)
		loaded.Path = ""
		configs = append(configs, loaded)
	}
	assert.Equal(t, configs[0], configs[1])
	assert.True(t, configs[0].Redis.Private)
	assert.Equal(t, "127.0.0.1", configs[0].Front.Host)
}

func TestStarterTasksProduceExpectedOutput(t *testing.T) {
	list, err := worklist.Load("worklist.json")
	require.NoError(t, err)
	for request, expected := range map[string]string{"echo a b": "a b", "sleep 0.01": "", "greet Ada": "Hello, Ada!", "count-words": "2"} {
		words := strings.Fields(request)
		task := list.Tasks[words[0]]
		argv, err := task.BuildArgv(words[1:], worklist.JobPaths{})
		require.NoError(t, err)
		command := exec.CommandContext(t.Context(), task.ExecFile, argv...)
		command.Stdin = strings.NewReader("two words")
		output, err := command.Output()
		require.NoError(t, err)
		assert.Equal(t, expected, strings.TrimSpace(string(output)))
	}
}

func TestWriteSkipsExistingFiles(t *testing.T) {
	directory := t.TempDir()
	path := filepath.Join(directory, "config.json")
	require.NoError(t, os.WriteFile(path, []byte("existing"), 0o600))
	for _, expected := range [][]string{{directory + "/worklist.json", directory + "/config.schema.json", directory + "/worklist.schema.json"}, nil} {
		createdPaths, err := WriteFiles(path)
		require.NoError(t, err)
		assert.Equal(t, expected, createdPaths)
	}
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "existing", string(text))
}
