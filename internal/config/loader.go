package config

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/viper"

	"workaholic/internal/configfile"
)

// layer is a source of values. A higher layer overrides a lower one.
type layer int

const (
	layerDefault layer = iota
	layerFile
	layerEnvironment
	layerFlag
)

// origin is the layer and the position of a key's value.
type origin struct {
	layer layer
	node  configfile.Node
}

// loader reads settings from all layers and converts them to a Config.
// It records only the first validation error, so that checks need no error handling of their own.
type loader struct {
	options   Options
	path      string // absolute path of the config file
	directory string // base of relative paths
	settings  settings
	origins   map[string]origin // by key
	err       error
}

func newLoader(options Options) *loader {
	return &loader{options: options, settings: newDefaultSettings()}
}

// fail records an error at the position of key, unless one is already recorded.
func (l *loader) fail(key, format string, args ...any) {
	l.failAt(l.origins[key].node, format, args...)
}

// failAt records an error at the position of node, unless one is already recorded.
func (l *loader) failAt(node configfile.Node, format string, args ...any) {
	if l.err == nil {
		l.err = node.Errorf(format, args...)
	}
}

// getElementNode returns the element at index of the list at key.
func (l *loader) getElementNode(key string, index int) configfile.Node {
	return l.origins[key].node.Lookup(strconv.Itoa(index))
}

// isSet reports whether a file, an environment variable or a flag sets key.
func (l *loader) isSet(key string) bool {
	return l.origins[key].layer != layerDefault
}

// readSettings sets path, directory, settings and origins. After an error, the settings read so far remain.
func (l *loader) readSettings() error {
	configPath := cmp.Or(l.options.Path, DefaultPath)
	var err error
	l.path, err = filepath.Abs(configPath)
	l.directory = filepath.Dir(l.path)
	if err != nil {
		return fmt.Errorf("cannot find %s: %w", configPath, err)
	}
	mustExist := l.options.Path != ""
	root, err := readConfigFile(l.path, mustExist)
	if err != nil {
		return err
	}
	fields := listFields(reflect.ValueOf(&l.settings).Elem(), "")
	layers, err := l.mergeLayers(root, fields)
	if err != nil {
		return err
	}
	l.origins = make(map[string]origin, len(fields))
	for _, f := range fields {
		fieldOrigin, err := l.resolveOrigin(layers, f, root)
		if err != nil {
			return err
		}
		if err := fieldOrigin.node.Decode(f.value.Addr().Interface()); err != nil {
			return err
		}
		l.origins[f.key] = fieldOrigin
	}
	return nil
}

// mergeLayers returns a Viper with the config file, the global config file, the environment and the flags.
// The files' values are opaque nodes, because Viper would change the case of names, split them at dots
// and drop empty objects.
func (l *loader) mergeLayers(root configfile.Node, fields []field) (*viper.Viper, error) {
	layers := viper.New()
	if err := layers.MergeConfigMap(collectSetNodes(root, fields, "")); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", l.path, err)
	}
	if path := l.options.GlobalConfig; path != "" {
		cluster, err := readGlobalConfigFile(path)
		if err != nil {
			return nil, err
		}
		if err := layers.MergeConfigMap(collectSetNodes(cluster, fields, "cluster.")); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
	}
	for _, f := range fields {
		if variable := formatVariableName(f.key); !isKubernetesServiceLink(variable) {
			layers.MustBindEnv(f.key, variable)
		}
	}
	for key, value := range l.options.Overrides {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.key == key }) {
			return nil, fmt.Errorf("cannot override %s: there is no such key", key)
		}
		layers.Set(key, value)
	}
	return layers, nil
}

// collectSetNodes returns the nodes that are set in section, by key. The keys of section start with prefix.
func collectSetNodes(section configfile.Node, fields []field, prefix string) map[string]any {
	nodes := map[string]any{}
	for _, f := range fields {
		relativeKey, isInSection := strings.CutPrefix(f.key, prefix)
		node := section.Lookup(strings.Split(relativeKey, ".")...)
		if isInSection && node.IsSet() {
			nodes[f.key] = node
		}
	}
	return nodes
}

// formatVariableName returns the environment variable that overrides key.
func formatVariableName(key string) string {
	return "WORKAHOLIC_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

var serviceLinkPattern = compileLazily(`^WORKAHOLIC_\w+_PORT=(tcp|udp|sctp)://`)

// isKubernetesServiceLink reports whether Kubernetes set variable. For a Service called workaholic-redis,
// it sets WORKAHOLIC_REDIS_PORT=tcp://… in every pod of the namespace.
func isKubernetesServiceLink(variable string) bool {
	return serviceLinkPattern().MatchString(variable + "=" + os.Getenv(variable))
}

// resolveOrigin returns the value of f in the highest layer that sets it.
func (l *loader) resolveOrigin(layers *viper.Viper, f field, root configfile.Node) (origin, error) {
	switch value := layers.Get(f.key).(type) {
	case configfile.Node:
		return origin{layerFile, value}, nil
	case string:
		if _, isFlag := l.options.Overrides[f.key]; isFlag {
			return parseOverride(layerFlag, "the command line", f, value)
		}
		return parseOverride(layerEnvironment, formatVariableName(f.key), f, value)
	default:
		return origin{layerDefault, root.Lookup(strings.Split(f.key, ".")...)}, nil
	}
}

// parseOverride parses text as JSON if f is a list or a map, and otherwise as a literal string. Errors start with sourceName.
func parseOverride(sourceLayer layer, sourceName string, f field, text string) (origin, error) {
	kind := f.value.Kind()
	if kind != reflect.Slice && kind != reflect.Map {
		quoted, err := jsontext.AppendQuote(nil, text)
		if err != nil {
			return origin{}, fmt.Errorf("%s: %s: must be UTF-8 text", sourceName, f.key)
		}
		text = string(quoted)
	}
	node, err := configfile.ParseInlineJSON(sourceName, text)
	if err != nil && kind == reflect.Slice && !strings.Contains(text, "[") {
		err = fmt.Errorf(`%s: %s: must be a list; write it as JSON, such as ["a", "b"]`, sourceName, f.key)
	}
	return origin{sourceLayer, node.WithPath(f.key)}, err
}
