package openapi

import (
	"cmp"
	"slices"
	"strings"

	"encoding/json/jsontext"
	"encoding/json/v2"
)

// document is the subset of an OpenAPI document that the page shows.
type document struct {
	Info struct {
		Version     string `json:"version"`
		Description string `json:"description"`
	} `json:"info"`
	Tags []struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	} `json:"tags"`
	Paths      orderedMap[orderedMap[operation]] `json:"paths"`
	Components struct {
		Responses map[string]payload  `json:"responses"`
		Schemas   orderedMap[*schema] `json:"schemas"`
	} `json:"components"`
}

type operation struct {
	ID          string   `json:"operationId"`
	Tags        []string `json:"tags"`
	Summary     string   `json:"summary"`
	Description string   `json:"description"`
	Scopes      []string `json:"x-scopes"`
	Parameters  []struct {
		Name        string         `json:"name"`
		In          string         `json:"in"`
		Required    bool           `json:"required"`
		Description string         `json:"description"`
		Schema      *schema        `json:"schema"`
		Example     jsontext.Value `json:"example"`
	} `json:"parameters"`
	Body      *payload            `json:"requestBody"`
	Responses orderedMap[payload] `json:"responses"`

	Method, Path string `json:"-"`
}

// payload is a request's body or a response.
type payload struct {
	Description string              `json:"description"`
	Headers     orderedMap[payload] `json:"headers"`
	Content     orderedMap[struct {
		Schema  *schema        `json:"schema"`
		Example jsontext.Value `json:"example"`
	}] `json:"content"`
}

type schema struct {
	Ref         string              `json:"$ref"`
	Type        string              `json:"type"`
	Format      string              `json:"format"`
	Description string              `json:"description"`
	Nullable    bool                `json:"nullable"`
	Enum        []any               `json:"enum"`
	Default     jsontext.Value      `json:"default"`
	Example     jsontext.Value      `json:"example"`
	Items       *schema             `json:"items"`
	OneOf       []*schema           `json:"oneOf"`
	Required    []string            `json:"required"`
	Properties  orderedMap[*schema] `json:"properties"`
}

// Operations returns the operations that have tag, in document order.
func (d document) Operations(tag string) (found []operation) {
	for _, item := range d.Paths {
		for _, method := range item.Value {
			if op := method.Value; slices.Contains(op.Tags, tag) {
				op.Method, op.Path = strings.ToUpper(method.Name), item.Name
				found = append(found, op)
			}
		}
	}
	return found
}

// RefName returns the name of the schema that s references, or "".
func (s *schema) RefName() string { return strings.TrimPrefix(s.Ref, "#/components/schemas/") }

// TypeName returns a short name of the schema's type.
func (s *schema) TypeName() string {
	if s.Format == "byte" {
		return "base64"
	}
	var typeNames []string
	for _, choice := range s.OneOf {
		typeNames = append(typeNames, choice.TypeName())
	}
	return cmp.Or(strings.Join(typeNames, ", "), s.Format, s.Type, "any")
}

// EnumValues returns the values of the enum, except null.
func (s *schema) EnumValues() []any {
	return slices.DeleteFunc(slices.Clone(s.Enum), func(value any) bool { return value == nil })
}

// field is a row of a schema's table.
type field struct {
	Name     string
	Required bool
	Schema   *schema
}

// Fields lists an object's properties, each followed by those that are nested in it.
func (s *schema) Fields() []field { return s.flattenFields("") }

func (s *schema) flattenFields(parent string) (fields []field) {
	if s.Items != nil {
		return s.Items.flattenFields(parent + "[]")
	}
	for _, property := range s.Properties {
		name := strings.TrimPrefix(parent+"."+property.Name, ".")
		fields = append(fields, field{name, slices.Contains(s.Required, property.Name), property.Value})
		fields = append(fields, property.Value.flattenFields(name)...)
	}
	return fields
}

// orderedMap is a JSON object that preserves the order of its members.
type orderedMap[T any] []member[T]

type member[T any] struct {
	Name  string
	Value T
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (o *orderedMap[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != '}' {
		var m member[T]
		if err := json.UnmarshalDecode(decoder, &m.Name); err != nil {
			return err
		}
		if err := json.UnmarshalDecode(decoder, &m.Value); err != nil {
			return err
		}
		*o = append(*o, m)
	}
	_, err := decoder.ReadToken()
	return err
}
