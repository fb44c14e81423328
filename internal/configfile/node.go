package configfile

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tailscale/hujson"
)

// Node is a value in a parsed document, with its position and key path.
type Node struct {
	document      *document
	value         *hujson.Value // nil if the key is absent
	offset        int           // byte offset of its key, or of its nearest ancestor that is present
	path          []string
	text          []byte // the value's standard JSON, if its members were replaced
	inheritedKeys []string
}

// IsSet reports whether the value is present and not null.
func (n Node) IsSet() bool {
	return n.value != nil && n.value.Value.Kind() != 'n'
}

// IsPresent reports whether the value is present, even if it is null.
func (n Node) IsPresent() bool { return n.value != nil }

// Inherit returns the object n with those members of source that keys names. An error in one has its position in source.
func (n Node) Inherit(source Node, keys []string) Node {
	if len(keys) == 0 || !n.IsObject() {
		return n
	}
	merged := &hujson.Object{Members: slices.Clone(n.value.Value.(*hujson.Object).Members)}
	for _, member := range source.value.Value.(*hujson.Object).Members {
		if name, _ := member.Name.Value.(hujson.Literal); slices.Contains(keys, name.String()) {
			merged.Members = append(merged.Members, member)
		}
	}
	n.inheritedKeys = keys
	return n.replaceMembers(merged)
}

// IsInherited reports whether Inherit has added the member key.
func (n Node) IsInherited(key string) bool { return slices.Contains(n.inheritedKeys, key) }

// SelectMember returns the object n with only the member key.
func (n Node) SelectMember(key string) Node {
	return n.replaceMembers(&hujson.Object{}).Inherit(n, []string{key})
}

func (n Node) replaceMembers(object *hujson.Object) Node {
	n.value = &hujson.Value{Value: object}
	members := make([][]byte, len(object.Members))
	for i, member := range object.Members {
		members[i] = n.document.standardJSON[member.Name.StartOffset:member.Value.EndOffset]
	}
	n.text = slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
	return n
}

// IsObject reports whether the value is an object.
func (n Node) IsObject() bool {
	return n.value != nil && n.value.Value.Kind() == '{'
}

// Children yields an object's members, or a list's elements with their index as key, in document order.
func (n Node) Children() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		if n.value == nil {
			return
		}
		switch parent := n.value.Value.(type) {
		case *hujson.Object:
			for i := range parent.Members {
				member := &parent.Members[i]
				name, _ := member.Name.Value.(hujson.Literal)
				key := name.String()
				if !yield(key, n.newChild(key, &member.Value, member.Name.StartOffset)) {
					return
				}
			}
		case *hujson.Array:
			for i := range parent.Elements {
				element := &parent.Elements[i]
				key := strconv.Itoa(i)
				if !yield(key, n.newChild(key, element, element.StartOffset)) {
					return
				}
			}
		}
	}
}

// Lookup returns the descendant of n at the path keys. The result supports Errorf even if the value is absent.
func (n Node) Lookup(keys ...string) Node {
	if len(keys) == 0 {
		return n
	}
	for key, child := range n.Children() {
		if key == keys[0] {
			return child.Lookup(keys[1:]...)
		}
	}
	return n.newChild(keys[0], nil, n.offset).Lookup(keys[1:]...)
}

// WithPath returns a copy of n whose errors show keys as the key path.
func (n Node) WithPath(keys ...string) Node {
	n.path = keys
	return n
}

func (n Node) newChild(key string, value *hujson.Value, offset int) Node {
	return Node{document: n.document, value: value, offset: offset, path: append(slices.Clip(n.path), key)}
}

// Errorf returns an error of the form "file:line:column: key.path: message".
func (n Node) Errorf(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	path := strings.Join(n.path, ".")
	if strings.ContainsFunc(path, unicode.IsControl) {
		message = strconv.Quote(path) + ": " + message
	} else if path != "" {
		message = path + ": " + message
	}
	return n.document.newError(n.offset, message)
}
