package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"io"
	"maps"
	"slices"
	"strings"
)

// formNode is a node in the tree of a form's fields. It has values or children, never both.
type formNode struct {
	values   []string
	isList   bool // values is a list, even if it has one item
	children map[string]*formNode
}

// ensureChild returns the named child, which it creates if necessary.
func (n *formNode) ensureChild(name string) *formNode {
	if n.children == nil {
		n.children = map[string]*formNode{}
	}
	if n.children[name] == nil {
		n.children[name] = &formNode{}
	}
	return n.children[name]
}

// appendTokens appends the node's JSON tokens. Children whose names are all numeric become a list.
func (n *formNode) appendTokens(tokens formTokens) formTokens {
	if n.values != nil && !n.isList {
		return append(tokens, jsontext.String(n.values[0]))
	}
	names := slices.SortedFunc(maps.Keys(n.children), compareShortLex)
	hasOnlyIndexes := len(names) > 0 && !slices.ContainsFunc(names, hasNonDigit)
	if n.isList || hasOnlyIndexes {
		tokens = append(tokens, jsontext.BeginArray)
		for _, value := range n.values {
			tokens = append(tokens, jsontext.String(value))
		}
		for _, index := range names {
			tokens = n.children[index].appendTokens(tokens)
		}
		return append(tokens, jsontext.EndArray)
	}
	tokens = append(tokens, jsontext.BeginObject)
	for _, name := range names {
		tokens = append(tokens, jsontext.String(name))
		tokens = n.children[name].appendTokens(tokens)
	}
	return append(tokens, jsontext.EndObject)
}

// compareShortLex sorts shorter names first, which puts decimal indexes in numeric order.
func compareShortLex(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }

func hasNonDigit(name string) bool { return strings.Trim(name, "0123456789") != "" }

// formTokens is the unread tokens of a form. It implements tokenReader.
type formTokens []jsontext.Token

func (t *formTokens) PeekKind() jsontext.Kind {
	if len(*t) == 0 {
		return 0
	}
	return (*t)[0].Kind()
}

func (t *formTokens) ReadToken() (jsontext.Token, error) {
	if len(*t) == 0 {
		return jsontext.Token{}, io.EOF
	}
	token := (*t)[0]
	*t = (*t)[1:]
	return token, nil
}

func (t *formTokens) ReadValue() (jsontext.Value, error) {
	var value bytes.Buffer
	encoder := jsontext.NewEncoder(&value)
	for {
		token, err := t.ReadToken()
		if err != nil {
			return nil, err
		}
		if err := encoder.WriteToken(token); err != nil {
			return nil, err
		}
		if encoder.StackDepth() == 0 {
			return bytes.TrimSpace(value.Bytes()), nil
		}
	}
}
