package service

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"workaholic/internal/worklist"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// findDecodedScalar is the reference implementation of the lookup, over a fully decoded payload.
func findDecodedScalar(node any, path string) (value string, found bool) {
	for key := range strings.SplitSeq(path, ".") {
		switch parent := node.(type) {
		case map[string]any:
			node = parent[key]
		case []any:
			index, err := strconv.Atoi(key)
			if err != nil || index < 0 || index >= len(parent) || strconv.Itoa(index) != key {
				return "", false
			}
			node = parent[index]
		default:
			return "", false
		}
	}
	switch node.(type) {
	case string, bool, json.Number:
		return fmt.Sprint(node), true
	default:
		return "", false
	}
}

func FuzzPayloadLookupAgreesWithFullDecode(f *testing.F) {
	const payload = `{"a": [{"id": "x\n\u00e9"}, [1e400, 12345678901234567890], null], "\u0062": false, "0": {"": "+&%"}}`
	for _, path := range []string{"a.0.id", "a.1.0", "a.1.1", "a.2", "a.3", "a.01", "a.-1", "a", "b", "b.c", "0.", "id"} {
		f.Add([]byte(payload), path)
	}
	f.Add([]byte(`[true]`), "0")
	f.Add([]byte(`payload=%7B`), "a")
	f.Fuzz(func(t *testing.T, body []byte, path string) {
		if !jsontext.Value(body).IsValid() {
			_, _ = newTestLookup(body, false)(path) // must not panic
			return
		}
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		var root any
		require.NoError(t, decoder.Decode(&root))
		expected, found := findDecodedScalar(root, path)
		form := []byte("payload=" + url.QueryEscape(string(body)))
		for _, lookup := range []func(string) (string, error){newTestLookup(body, true), newTestLookup(body, false), newTestLookup(form, false)} {
			value, err := lookup(path)
			require.Equal(t, found, err == nil, err)
			require.Equal(t, expected, value)
		}
	})
}

func TestInvalidUnicodeFailsOnlyItsOwnPath(t *testing.T) {
	lookup := newTestLookup([]byte(`{"surrogate": "\ud83d", "latin1": "`+"\xe9"+`", "ref": "main"}`), false)
	value, err := lookup("ref")
	require.NoError(t, err)
	assert.Equal(t, "main", value)
	for _, path := range []string{"surrogate", "latin1"} {
		_, err = lookup(path)
		assert.EqualError(t, err, "the payload's "+path+" is not valid Unicode")
	}
}

func TestPayloadWithDuplicateNamesIsRejected(t *testing.T) {
	_, err := newTestLookup([]byte(`{"ref": "main", "ref": "other"}`), false)("ref")
	assert.ErrorIs(t, err, errNoPayload)
}

func newTestLookup(body []byte, isJSON bool) worklist.LookupFunc {
	return newPayload(body, isJSON).newLookup(nil)
}

func TestElementPathsReferToFirstMatchingElement(t *testing.T) {
	hook := &worklist.Hook{
		Match:    map[string]worklist.Globs{"refs.*.name": {"main"}, "refs.*.type": {"branch"}, "repository": {"site"}},
		Argument: []string{"{repository}@{refs.*.hash}"},
	}
	for references, expected := range map[string]string{
		`[7, {"name": "main", "type": "tag", "hash": "a"}, {"name": "main", "type": "branch", "hash": "b"}, {"name": "main", "type": "branch"}]`: "site@b",
		`[{"name": "main", "type": "tag"}, {"name": "docs", "type": "branch"}]`:                                                                  `hook.match.refs.*.type: "tag" does not match ["branch"]`,
		`[]`: "hook.match.refs.*.name: the payload has no refs.*.name",
		`{"*": {"name": "main", "type": "branch"}}`: "hook.match.refs.*.name: the payload has no refs.*.name",
	} {
		lookup, actual := newPayload([]byte(`{"refs": `+references+`, "repository": "site"}`), true).matchHook(hook, "")
		if actual == "" {
			arguments, err := hook.BuildArguments(lookup)
			require.NoError(t, err)
			actual = arguments[0]
		}
		assert.Equal(t, expected, actual, references)
	}
}
