package configfile

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"workaholic/internal/suggest"
)

// maxExactInteger is the limit up to which a float64 represents every integer.
const maxExactInteger = 1 << 53

var booleanSpellings = map[string]bool{
	"true": true, "yes": true, "on": true, "1": true,
	"false": false, "no": false, "off": false, "0": false,
}

// typeMismatchError reports a value that cannot be converted to the expected type.
type typeMismatchError struct{ expected reflect.Type }

func (e typeMismatchError) Error() string {
	return "must be " + describeType(e.expected)
}

// Decode stores the node's value in target. An unknown key is an error. A number or boolean may be quoted,
// and a string may be written as a bare number or boolean. A null scalar keeps the default that target holds.
func (n Node) Decode(target any) error {
	if !n.IsSet() {
		return nil
	}
	text := n.text
	if text == nil {
		text = n.document.standardJSON[n.value.StartOffset:n.value.EndOffset]
	}
	err := json.Unmarshal(text, target, json.RejectUnknownMembers(true), json.WithUnmarshalers(json.UnmarshalFromFunc(decodeScalar)))
	if err != nil {
		return n.convertUnmarshalError(err)
	}
	return nil
}

// DecodeOneOrMany decodes a list, or a single value as a list of one. It serves an UnmarshalJSONFrom method.
func DecodeOneOrMany[T any](decoder *jsontext.Decoder, list *[]T) error {
	if kind := decoder.PeekKind(); kind == jsontext.KindBeginArray || kind == jsontext.KindNull {
		return json.UnmarshalDecode(decoder, list)
	}
	*list = make([]T, 1)
	return json.UnmarshalDecode(decoder, &(*list)[0])
}

// convertUnmarshalError replaces err with an error that gives the position of the invalid value and does not quote it.
func (n Node) convertUnmarshalError(err error) error {
	semanticErr, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semanticErr.GoType == nil {
		return n.Errorf("cannot be decoded; check its type")
	}
	keys := slices.Collect(semanticErr.JSONPointer.Tokens())
	invalidNode := n.Lookup(keys...)
	if errors.Is(err, json.ErrUnknownName) {
		key := keys[len(keys)-1]
		parentPath := invalidNode.path[:len(invalidNode.path)-1]
		suggestion := suggest.FormatSuggestion(key, listStructKeys(semanticErr.GoType))
		return invalidNode.WithPath(parentPath...).Errorf("unknown key %q; %s", key, suggestion)
	}
	mismatchErr, ok := errors.AsType[typeMismatchError](err)
	if !ok {
		mismatchErr = typeMismatchError{semanticErr.GoType}
	}
	return invalidNode.Errorf("%v", mismatchErr)
}

// decodeScalar decodes strings, numbers and booleans. For other types it returns errors.ErrUnsupported,
// which selects the default behavior of the json package.
func decodeScalar(decoder *jsontext.Decoder, pointer any) error {
	target := reflect.ValueOf(pointer).Elem()
	isScalar := target.Kind() == reflect.String || target.Kind() == reflect.Bool || target.CanInt() || target.CanFloat()
	nextKind := decoder.PeekKind()
	if !isScalar || nextKind == jsontext.KindBeginObject || nextKind == jsontext.KindBeginArray {
		return errors.ErrUnsupported
	}
	parentKind, _ := decoder.StackIndex(decoder.StackDepth())
	token, err := decoder.ReadToken()
	switch {
	case err != nil:
		return err
	case token.Kind() != jsontext.KindNull:
		return setScalar(target, token.String())
	case parentKind == jsontext.KindBeginArray: // an element has no default to keep
		return typeMismatchError{target.Type()}
	}
	return nil
}

func setScalar(target reflect.Value, text string) error {
	if target.Kind() == reflect.String {
		target.SetString(text)
		return nil
	}
	text = strings.TrimSpace(text)
	if target.Kind() == reflect.Bool {
		value, ok := booleanSpellings[strings.ToLower(text)]
		if !ok {
			return typeMismatchError{target.Type()}
		}
		target.SetBool(value)
		return nil
	}
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || math.IsNaN(number) || math.IsInf(number, 0):
		return typeMismatchError{target.Type()}
	case target.CanFloat():
		target.SetFloat(number)
	case number != math.Trunc(number) || math.Abs(number) > maxExactInteger || target.OverflowInt(int64(number)):
		return typeMismatchError{target.Type()}
	default:
		target.SetInt(int64(number))
	}
	return nil
}

// listStructKeys returns the JSON keys of structType, except "$schema".
func listStructKeys(structType reflect.Type) []string {
	var keys []string
	for _, field := range reflect.VisibleFields(structType) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key != "" && key != "$schema" {
			keys = append(keys, key)
		}
	}
	return keys
}

// describeType returns the description of goType for an error message.
func describeType(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.Pointer:
		return describeType(goType.Elem())
	case reflect.String:
		return "a string in double quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number, such as 30 or 0.5, with no unit"
	case reflect.Slice:
		return "a list in [ ]"
	case reflect.Map, reflect.Struct:
		return "an object in { }"
	default:
		return "an integer, with no unit"
	}
}
