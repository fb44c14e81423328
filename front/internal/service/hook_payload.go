package service

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strconv"
	"sync"

	"workaholic/internal/configfile"
	"workaholic/internal/worklist"
)

// maxHookElements bounds the time that a body of millions of tiny elements takes.
const maxHookElements = 100_000

var errNoPayload = errors.New(`the body is neither JSON nor a form with JSON in its field "payload"`)

// payload returns the JSON of a delivery's body.
type payload func() ([]byte, error)

// newPayload takes a delivery's body. isJSON tells that it is known to be valid JSON.
func newPayload(body []byte, isJSON bool) payload {
	if isJSON {
		return func() ([]byte, error) { return body, nil }
	}
	return sync.OnceValues(func() ([]byte, error) { return extractPayload(body) })
}

// matchHook returns the lookup under which hook's rules hold. If there is none, it returns the first unmet rule instead.
func (p payload) matchHook(hook *worklist.Hook, event string) (lookup worklist.LookupFunc, unmetRule string) {
	lookup = p.newLookup(nil)
	unmetRule = hook.FindUnmetRule(event, lookup)
	arrayKeys, hasArray := hook.FindArrayKeys()
	if unmetRule != "" || !hasArray {
		return lookup, unmetRule
	}
	content, _ := p() // a lookup reports the error
	elementPaths := hook.ListMatchPaths(true)
	for element := range listElements(content, arrayKeys) {
		elementLookup := p.newLookup(element)
		rule := hook.FindUnmetMatch(elementPaths, elementLookup)
		if rule == "" {
			return elementLookup, ""
		}
		unmetRule = cmp.Or(unmetRule, rule)
	}
	return nil, cmp.Or(unmetRule, hook.FindUnmetMatch(elementPaths, lookup))
}

// newLookup returns the lookup in which worklist.ElementKey stands for element, which may be nil.
func (p payload) newLookup(element []byte) worklist.LookupFunc {
	return func(path string) (string, error) {
		content, err := p()
		if err != nil {
			return "", fmt.Errorf("cannot read %s: %w", path, err)
		}
		keys, elementKeys, hasElement := worklist.SplitElementPath(path)
		if hasElement {
			return lookUpValue(element, elementKeys, path)
		}
		return lookUpValue(content, keys, path)
	}
}

// extractPayload returns the JSON of a body or of its form field "payload". It accepts invalid Unicode, such as
// half a surrogate pair in a truncated commit message, so that a value which no rule reads cannot block a delivery.
func extractPayload(body []byte) ([]byte, error) {
	content := jsontext.Value(configfile.TrimByteOrderMark(body))
	if content.IsValid(jsontext.AllowInvalidUTF8(true)) {
		return content, nil
	}
	form, _ := url.ParseQuery(string(body)) // an unusable payload is reported below
	if content = jsontext.Value(form.Get("payload")); content.IsValid(jsontext.AllowInvalidUTF8(true)) {
		return content, nil
	}
	return nil, errNoPayload
}

// seekValue reads valid JSON only as far as the value at keys, and builds no tree of it. It returns nil if there is no such value.
func seekValue(content []byte, keys []string) *jsontext.Decoder {
	// Validation has excluded duplicate names, so the decoder need not track them.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(content), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for _, key := range keys {
		if !enterChild(decoder, key) {
			return nil
		}
	}
	if len(content) == 0 {
		return nil
	}
	return decoder
}

// listElements yields the first maxHookElements elements of the array at keys.
func listElements(content []byte, keys []string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		decoder := seekValue(content, keys)
		if decoder == nil || decoder.PeekKind() != jsontext.KindBeginArray {
			return
		}
		_, _ = decoder.ReadToken()
		for range maxHookElements {
			if element, err := decoder.ReadValue(); err != nil || !yield(element) { // the end of the array is no value
				return
			}
		}
	}
}

// lookUpValue returns the text of the value at keys. path names it in an error.
func lookUpValue(content []byte, keys []string, path string) (string, error) {
	decoder := seekValue(content, keys)
	if decoder == nil {
		return "", fmt.Errorf("the payload has no %s", path)
	}
	value, err := decoder.ReadValue()
	switch value.Kind() {
	case jsontext.KindNull:
		return "", fmt.Errorf("the payload's %s is null", path)
	case jsontext.KindBeginObject, jsontext.KindBeginArray:
		return "", fmt.Errorf("the payload's %s is not a string, a number or a boolean", path)
	case jsontext.KindString:
		text, err := jsontext.AppendUnquote(nil, value)
		if err != nil {
			return "", fmt.Errorf("the payload's %s is not valid Unicode", path)
		}
		return string(text), nil
	default:
		return string(value), err
	}
}

// enterChild moves decoder from an object or array to its value at key, and reports whether there is one.
func enterChild(decoder *jsontext.Decoder, key string) bool {
	parent, _ := decoder.ReadToken()
	kind := parent.Kind()
	if kind != jsontext.KindBeginObject && kind != jsontext.KindBeginArray {
		return false
	}
	for index := 0; decoder.PeekKind() != jsontext.KindEndObject && decoder.PeekKind() != jsontext.KindEndArray; index++ {
		name := strconv.Itoa(index)
		if kind == jsontext.KindBeginObject {
			token, _ := decoder.ReadToken()
			name = token.String()
		}
		if name == key {
			return true
		}
		if decoder.SkipValue() != nil {
			break
		}
	}
	return false
}
