// Package schematest lists keys as dotted paths, so that tests can compare a JSON Schema with the
// type that its file is decoded into. A * stands for any name in a map, or any item of a list.
package schematest

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type schema struct {
	Description          string                    `json:"description"`
	Properties           map[string]jsontext.Value `json:"properties"`
	Items                jsontext.Value            `json:"items"`
	AdditionalProperties jsontext.Value            `json:"additionalProperties"`
}

// ListSchemaKeys returns the keys of the schema file at path. It asserts that each key has a description,
// and that each object with properties sets additionalProperties.
func ListSchemaKeys(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return collectSchemaKeys(t, text, "")
}

func collectSchemaKeys(t *testing.T, text jsontext.Value, prefix string) (keys []string) {
	if text.Kind() != '{' {
		return nil
	}
	var s schema
	require.NoError(t, json.Unmarshal(text, &s))
	assert.True(t, s.Description != "" || strings.HasSuffix(prefix, "*."), "%s has no description", prefix)
	assert.True(t, s.Properties == nil || s.AdditionalProperties != nil, "%s allows unknown keys", prefix)
	for name, property := range s.Properties {
		keys = append(keys, prefix+name)
		keys = append(keys, collectSchemaKeys(t, property, prefix+name+".")...)
	}
	keys = append(keys, collectSchemaKeys(t, s.Items, prefix+"*.")...)
	return append(keys, collectSchemaKeys(t, s.AdditionalProperties, prefix+"*.")...)
}

// ListTypeKeys returns the keys that can be decoded into T.
func ListTypeKeys[T any]() []string { return collectTypeKeys(reflect.TypeFor[T](), "") }

func collectTypeKeys(goType reflect.Type, prefix string) (keys []string) {
	switch goType.Kind() {
	case reflect.Pointer:
		return collectTypeKeys(goType.Elem(), prefix)
	case reflect.Slice, reflect.Map:
		return collectTypeKeys(goType.Elem(), prefix+"*.")
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(goType) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name != "" && name != "-" {
				keys = append(keys, prefix+name)
				keys = append(keys, collectTypeKeys(field.Type, prefix+name+".")...)
			}
		}
	}
	return keys
}
