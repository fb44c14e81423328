// Package config loads and validates config.json, with overrides from environment variables and flags.
package config

import (
	"workaholic/internal/configfile"
)

// DefaultPath is the config file that is used when Options.Path is empty.
const DefaultPath = "config.json"

// DefaultEnvironment is the environment of a config that names none.
const DefaultEnvironment = "default"

// Options selects the sources of the configuration.
type Options struct {
	// Path is the config file, which must exist. If it is empty, DefaultPath is used and may be missing.
	Path string
	// GlobalConfig is the path of an optional file whose cluster section overrides that of the config file.
	GlobalConfig string
	// Overrides are values by key, such as "boss.on_term". They have the highest precedence.
	Overrides map[string]string
}

// Config is a validated configuration. Its paths are absolute.
type Config struct {
	Path        string
	Environment string
	Worklist    string
	StateDir    string
	Redis       Redis
	Front       Front
	Pools       map[string]Pool
	Boss        Boss
	Cluster     Cluster
	Bundles     Bundles
	Storage     Storage
	History     History
	Log         Log
}

// Load reads and validates the configuration.
func Load(options Options) (*Config, error) {
	l := newLoader(options)
	if err := l.readSettings(); err != nil {
		return nil, err
	}
	config := &Config{
		Path:        l.path,
		Environment: l.parseName("environment", l.settings.Environment),
		Worklist:    l.parsePath("worklist", l.settings.Worklist),
		StateDir:    l.parsePath("state_dir", l.settings.StateDir),
		Redis:       l.buildRedis(),
		Front:       l.buildFront(),
		Pools:       l.buildPools(),
		Boss:        l.buildBoss(),
		Cluster:     l.buildCluster(),
		Bundles:     l.buildBundles(),
		Storage:     l.buildStorage(),
		History:     l.buildHistory(),
		Log:         l.buildLog(),
	}
	if l.err != nil {
		return nil, l.err
	}
	return config, nil
}

// LocateStateDir returns a Config with only Path and StateDir, for a configuration that Load rejects.
// StateDir is the default if state_dir cannot be read.
func LocateStateDir(options Options) *Config {
	l := newLoader(options)
	_ = l.readSettings() // the settings read before an error are kept
	return &Config{Path: l.path, StateDir: configfile.ResolvePath(l.directory, l.settings.StateDir)}
}
