//go:build packages

package packages

import (
	"encoding/json/v2"
	"maps"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/config"
)

// --env-file prevents Compose from reading a developer's .env file.
var (
	composeConfigCommand = []string{"docker-compose", "--file", "../../packaging/compose.yaml", "--env-file", os.DevNull, "config", "--format", "json"}
	secretVariables      = []string{"FRONT_PASSWORD=front", "REDIS_PASSWORD=redis", "POSTGRES_PASSWORD=postgres", "S3_SECRET_KEY=s3"}
)

func TestComposeHasNoDefaultSecret(t *testing.T) {
	for i, secret := range secretVariables {
		cmd := exec.Command(composeConfigCommand[0], composeConfigCommand[1:]...)
		cmd.Env = slices.Concat(secretVariables[:i], secretVariables[i+1:])
		output, err := cmd.CombinedOutput()
		require.Error(t, err, "without %s", secret)
		assert.Contains(t, string(output), "set it in .env")
	}
}

// Loads each service's environment as its role would, which needs no container engine.
func TestComposeConfiguresEachRole(t *testing.T) {
	var file struct {
		Services map[string]struct {
			Environment map[string]string `json:"environment"`
		} `json:"services"`
	}
	require.NoError(t, json.Unmarshal([]byte(runCommand(t, ".", secretVariables, composeConfigCommand...)), &file))
	require.Equal(t, []string{"boss-1", "boss-2", "front", "postgres", "redis", "s3"}, slices.Sorted(maps.Keys(file.Services)))

	for _, role := range []string{"front", "boss-1", "boss-2"} {
		t.Run(role, func(t *testing.T) {
			for name, value := range file.Services[role].Environment {
				t.Setenv(name, value)
			}
			loaded, err := config.Load(config.Options{})
			require.NoError(t, err)
			assert.False(t, loaded.Redis.Private)
			assert.Equal(t, "redis", loaded.Redis.Password)
			assert.Contains(t, loaded.History.URL, ":postgres@postgres/")
			assert.Equal(t, "blobs", loaded.Storage.Bucket)
			assert.Equal(t, "s3", loaded.Storage.SecretKey)
			if role == "front" {
				assert.Equal(t, "front", loaded.Front.AdminSecret())
			} else {
				assert.Equal(t, "s3", loaded.Bundles.SecretKey)
				assert.Empty(t, loaded.Front.AdminSecret())
			}
		})
	}
}
