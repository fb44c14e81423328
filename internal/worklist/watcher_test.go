package worklist

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWatcherReloadsEditsAndKeepsLastValidList(t *testing.T) {
	t.Chdir(t.TempDir())
	replaceFile := func(name, text string) {
		require.NoError(t, os.WriteFile("temporary", []byte(text), 0o600))
		require.NoError(t, os.Rename("temporary", name))
	}
	_, err := NewWatcher("list.json")
	require.ErrorContains(t, err, "workaholic init")
	replaceFile("list.json", `{}`)
	watcher, err := NewWatcher("list.json")
	require.NoError(t, err)

	for _, step := range []struct {
		file, text      string
		expectedChanged bool
		expectedNames   []string
		expectedError   string
	}{
		{"list.json", `{"a": {"execFile": "x"}}`, true, []string{"a"}, ""},
		{"list.json", `{"b": {"execFile": "x"}}`, true, []string{"b"}, ""},
		{"list.json", `{"b": {"execFile": "x"}} // only a comment`, false, []string{"b"}, ""},
		{"list.json", ``, true, []string{"b"}, "empty"},
		{"list.json", `{"b": {"execFile": "x"}}`, true, []string{"b"}, ""},
		{"list.json", `{"c": {"execFile": "x", "env_file": ".env"}}`, true, []string{"b"}, "no such file"},
		{".env", `A=1`, true, []string{"c"}, ""},
		{".env", `A=2`, true, []string{"c"}, ""},
		{".env", `A`, true, []string{"c"}, ".env:1"},
	} {
		replaceFile(step.file, step.text)
		assert.Equal(t, step.expectedChanged, watcher.Poll(), step.text)
		assert.False(t, watcher.Poll())
		assert.Equal(t, step.expectedNames, watcher.List().Names())
		assert.Equal(t, step.expectedError == "", watcher.LoadError() == "")
		assert.Contains(t, watcher.LoadError(), step.expectedError)
	}
	assert.Equal(t, []string{"A=2"}, watcher.List().Tasks["c"].Env)
}
