package container

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

const dockerConfigFileName = "config.json"

// prepareDockerConfig returns a directory in tempDir that equals the Docker client's configuration
// directory, except that it configures no proxies. It returns "" if the original configures none.
//
// The client adds its proxies to every container's environment, where they override the image's
// variables and those of --env-file. No flag disables that, and "--env NAME=" would also override them.
func prepareDockerConfig(tempDir string) (string, error) {
	sourceDir := findDockerConfigDir()
	settings := readDockerConfig(sourceDir)
	settingCount := len(settings)
	// The client matches keys case-insensitively.
	maps.DeleteFunc(settings, func(key string, _ json.RawMessage) bool { return strings.EqualFold(key, "proxies") })
	if len(settings) == settingCount {
		return "", nil
	}
	configDir := filepath.Join(tempDir, "docker-config")
	if err := writeDockerConfig(configDir, sourceDir, settings); err != nil {
		return "", fmt.Errorf("cannot copy the Docker configuration %s without its proxies: %w", sourceDir, err)
	}
	return configDir, nil
}

// findDockerConfigDir returns the configuration directory of a Docker client that has this process's
// environment. The path is absolute: engine commands run in the root directory.
func findDockerConfigDir() string {
	if configDir := os.Getenv("DOCKER_CONFIG"); configDir != "" {
		return filepath.Join("/", configDir)
	}
	homeDir := os.Getenv("HOME")
	if homeDir == "" {
		if account, err := user.Current(); err == nil {
			homeDir = account.HomeDir
		}
	}
	return filepath.Join("/", homeDir, ".docker")
}

// readDockerConfig returns the top-level settings of the configuration file in configDir. It returns
// nil for a file that is missing, unreadable or malformed, since the client ignores such a file.
func readDockerConfig(configDir string) map[string]json.RawMessage {
	data, err := os.ReadFile(filepath.Join(configDir, dockerConfigFileName))
	if err != nil {
		return nil
	}
	// Like the client's decoder, this one accepts duplicate keys and trailing data.
	var settings map[string]json.RawMessage
	if err := json.NewDecoder(bytes.NewReader(data)).Decode(&settings); err != nil {
		return nil
	}
	return settings
}

// writeDockerConfig creates configDir with settings as its configuration file, and with a symbolic
// link to every other entry of sourceDir, such as contexts and TLS certificates.
func writeDockerConfig(configDir, sourceDir string, settings map[string]json.RawMessage) error {
	entries, err := os.ReadDir(sourceDir)
	if err != nil {
		return err
	}
	if err := os.Mkdir(configDir, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == dockerConfigFileName {
			continue
		}
		if err := os.Symlink(filepath.Join(sourceDir, entry.Name()), filepath.Join(configDir, entry.Name())); err != nil {
			return err
		}
	}
	data, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(configDir, dockerConfigFileName), data, 0o600) // may contain registry credentials
}
