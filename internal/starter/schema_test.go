package starter

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

func parseJSON(t *testing.T, text []byte) any {
	standard, err := hujson.Standardize(text)
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(standard))
	require.NoError(t, err)
	return value
}

func compileSchema(t *testing.T, path string) *jsonschema.Schema {
	schema, err := jsonschema.NewCompiler().Compile(path)
	require.NoError(t, err)
	return schema
}

func TestStarterFilesMatchTheirSchemas(t *testing.T) {
	directory := t.TempDir()
	for _, name := range []string{"config.json", "config.yaml"} {
		_, err := WriteFiles(filepath.Join(directory, name))
		require.NoError(t, err)
	}
	for _, path := range []string{directory + "/config.json", directory + "/config.yaml", directory + "/worklist.json", "../../config.json", "../../worklist.json"} {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		schemaReference := regexp.MustCompile(`\$schema(?:": "|=)([\w./]+)`).FindStringSubmatch(string(text))
		require.NotNil(t, schemaReference, path)
		var value any
		if strings.HasSuffix(path, ".yaml") {
			require.NoError(t, yaml.Unmarshal(text, &value))
		} else {
			value = parseJSON(t, text)
		}
		assert.NoError(t, compileSchema(t, filepath.Join(filepath.Dir(path), schemaReference[1])).Validate(value), path)
	}
}

func TestSchemasAcceptOnlyValidDocuments(t *testing.T) {
	for path, cases := range map[string]map[string]bool{
		"config.schema.json": {
			`{"pools": {"gpu": {"number": 2, "tasks": ["a*"]}}, "redis": {"ticket_ttl": -1, "max_memory": "1gb"}}`: true,

			`{"redis": {"pasword": "x"}}`: false, `{"front": {"port": 70000}}`: false, `{"boss": {"on_term": "never"}}`: false,
		},
		"worklist.schema.json": {
			`{"a": {"execFile": "a", "resident": true, "args": ["-n", 3]}, "b": {"remote": true}}`:    true,
			`{"a": {"execFile": "a", "resident": {"maxJobs": 9, "idleSeconds": 0.5, "ready": true}}}`: true,

			`{"$defaults": {"retryCount": 1}, "a": {"execFile": "a", "retryCount": null, "retryLogic": null, "limits": null, "files": null}}`: true,
			`{"$defaults": {"execFile": "a"}, "a": {"schedule": [{"cron": "@daily"}, {"cron": "@hourly"}]}}`:                                  true,

			`{"$defaults": {"retries": 1}}`: false, `{"$defaults": {"remote": true}}`: false, `{"$defaults": {}, "a": {}}`: false,
			`{"a": {"execFile": "a", "schedule": [{}]}}`: false, `{"a": {"execFile": "a", "schedule": [null]}}`: false,
			`{"a": {}}`: false, `{"a": {"execFile": "a", "retries": 1}}`: false, `{"a": {"execFile": "a", "options": {"shell": true}}}`: false,
		},
	} {
		schema := compileSchema(t, path)
		for text, isValid := range cases {
			err := schema.Validate(parseJSON(t, []byte(text)))
			assert.Equal(t, isValid, err == nil, "%s: %v", text, err)
		}
	}
}
