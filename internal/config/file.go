package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"workaholic/internal/configfile"
)

// readConfigFile parses the file at path and checks its keys and types. Unless mustExist is set,
// a missing file is an empty object.
func readConfigFile(path string, mustExist bool) (configfile.Node, error) {
	root, err := parseFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if mustExist {
			return root, fmt.Errorf("%w; check the path, or write the file with `workaholic init`", err)
		}
		return configfile.ParseInlineJSON(path, "{}")
	}
	if err != nil {
		return root, err
	}
	return root, root.Decode(new(settings))
}

// readGlobalConfigFile returns the cluster section, which is either the whole file or its only key.
func readGlobalConfigFile(path string) (configfile.Node, error) {
	root, err := parseFile(path)
	if err != nil {
		return root, err
	}
	if cluster := root.Lookup("cluster"); cluster.IsSet() {
		return cluster, root.Decode(new(globalSettings))
	}
	return root, root.Decode(new(clusterSettings))
}

func parseFile(path string) (configfile.Node, error) {
	text, err := configfile.ReadText(path)
	if err != nil {
		return configfile.Node{}, err
	}
	if IsYAML(path) {
		return configfile.ParseYAML(path, text)
	}
	return configfile.ParseJSON(path, text)
}

// IsYAML reports whether the config file at path is parsed as YAML, which depends on its extension.
func IsYAML(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yaml" || extension == ".yml"
}
