package httpapi

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/gofiber/fiber/v2"

	"workaholic/internal/configfile"
	"workaholic/internal/suggest"
	"workaholic/internal/ticket"
)

// MaxPooledBufferBytes is the size of the largest buffer that is reused for another request.
const MaxPooledBufferBytes = 64 << 10

// maxQuotedNameBytes limits the part of an unknown field's name that an error quotes.
const maxQuotedNameBytes = 100

// tokenReader is a source of JSON tokens: a JSON text, or a form that was converted to tokens.
type tokenReader interface {
	PeekKind() jsontext.Kind
	ReadToken() (jsontext.Token, error)
	ReadValue() (jsontext.Value, error)
}

// Decoder reads a JSON or form body in one pass. Its first error is sticky: every later read
// returns a zero value, and Close returns that error. The name parameter of its methods
// identifies the value in error messages.
type Decoder struct {
	content []byte
	tokens  tokenReader
	isForm  bool
	err     error

	// These are values, so that decoderPool reuses them.
	jsonSource  bytes.Reader
	jsonDecoder jsontext.Decoder
}

var decoderPool = sync.Pool{New: func() any { return new(Decoder) }}

// NewDecoder returns a decoder for the request's body, which must not be compressed.
func (r Request) NewDecoder(options ...jsontext.Options) *Decoder {
	d := NewDecoder(r.Request().Header.ContentType(), r.PeekBody(), options...)
	if encoding := r.PeekHeader(fiber.HeaderContentEncoding); len(encoding) > 0 && string(encoding) != "identity" {
		d.err = NewBadRequest("the front takes no Content-Encoding; send the body uncompressed")
	}
	return d
}

// NewDecoder returns a decoder for content. The content itself decides between JSON and a form,
// because `curl -d` labels JSON as a form. contentType only selects the form's encoding.
// options apply only to JSON.
func NewDecoder(contentType, content []byte, options ...jsontext.Options) *Decoder {
	d := decoderPool.Get().(*Decoder)
	content = configfile.TrimByteOrderMark(content)
	d.content = content
	d.isForm = looksLikeForm(content)
	if d.isForm {
		d.tokens, d.err = parseForm(string(contentType), content)
		return d
	}
	d.jsonSource.Reset(content)
	d.jsonDecoder.Reset(&d.jsonSource, options...)
	d.tokens = &d.jsonDecoder
	d.err = nil
	return d
}

func looksLikeForm(content []byte) bool {
	content = bytes.TrimLeft(content, " \t\r\n")
	isMultipart := bytes.HasPrefix(content, []byte("--")) // even one without fields
	return len(content) == 0 || isMultipart || (content[0] != '{' && content[0] != '[' && bytes.ContainsRune(content, '='))
}

// Close checks that the whole body was read, and returns the first error. It must be the last call.
func (d *Decoder) Close() error {
	if d.err == nil {
		if _, err := d.tokens.ReadToken(); !errors.Is(err, io.EOF) {
			d.Fail(NewBadRequest("the body has trailing data after its JSON; send one object"))
		}
	}
	err := d.err
	if d.jsonSource.Size() <= MaxPooledBufferBytes {
		d.content, d.tokens = nil, nil
		decoderPool.Put(d)
	}
	return err
}

// IsForm reports whether the body is a form and not JSON.
func (d *Decoder) IsForm() bool { return d.isForm }

// EstimateFieldCount returns how often name occurs in the body. It is only a hint for the capacity of a slice.
func (d *Decoder) EstimateFieldCount(name string) int { return bytes.Count(d.content, []byte(name)) }

// Err returns the first error so far.
func (d *Decoder) Err() error { return d.err }

// Fail records err, unless an error is already recorded. err may be nil.
func (d *Decoder) Fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// ReplaceError replaces the recorded error, so that a caller can add context to it.
func (d *Decoder) ReplaceError(err error) { d.err = err }

func (d *Decoder) failWithSyntaxError(err error) {
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		d.Fail(NewBadRequest("cannot read the body as JSON: %.200v at byte %d", syntaxErr.Err, syntaxErr.ByteOffset))
		return
	}
	d.Fail(NewBadRequest("cannot read the body as JSON: %v", err))
}

// PeekKind returns the kind of the next token without consuming it.
func (d *Decoder) PeekKind() jsontext.Kind {
	if d.err != nil {
		return 0
	}
	return d.tokens.PeekKind()
}

func (d *Decoder) readToken() jsontext.Token {
	if d.err != nil {
		return jsontext.Token{}
	}
	token, err := d.tokens.ReadToken()
	if err != nil {
		d.failWithSyntaxError(err)
	}
	return token
}

// ReadRawValue returns the next value as JSON. The result is valid until the next read.
func (d *Decoder) ReadRawValue() jsontext.Value {
	if d.err != nil {
		return nil
	}
	value, err := d.tokens.ReadValue()
	if err != nil {
		d.failWithSyntaxError(err)
	}
	return value
}

// SkipValue discards the next value.
func (d *Decoder) SkipValue() {
	depth := 0
	for d.err == nil {
		switch d.readToken().Kind() {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth == 0 {
			return
		}
	}
}

// ReadObject yields the field names of an object. The caller must read or skip each field's value.
// A null field is treated as absent.
func (d *Decoder) ReadObject(name string) iter.Seq[string] { return d.readFields(name, true) }

// ReadObjectWithNulls is ReadObject that also yields null fields.
func (d *Decoder) ReadObjectWithNulls(name string) iter.Seq[string] { return d.readFields(name, false) }

func (d *Decoder) readFields(name string, skipsNulls bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		if d.readToken().Kind() != '{' {
			d.Fail(NewBadRequest("%s must be an object", name))
		}
		for {
			token := d.readToken()
			if token.Kind() != '"' {
				return
			}
			field := token.String() // the next peek invalidates token
			if skipsNulls && d.PeekKind() == 'n' {
				d.readToken()
			} else if !yield(field) {
				return
			}
		}
	}
}

// ReadList yields the indexes of a list. The caller must read each item.
func (d *Decoder) ReadList(name string) iter.Seq[int] {
	return func(yield func(int) bool) {
		if d.isForm && d.PeekKind() == '"' { // in a form, a list of one item looks like a scalar
			yield(0)
			return
		}
		if d.readToken().Kind() != '[' {
			d.Fail(NewBadRequest("%s must be a list", name))
		}
		for i := 0; d.err == nil && d.PeekKind() != ']'; i++ {
			if !yield(i) {
				return
			}
		}
		d.readToken()
	}
}

// ReadString reads a string, or the literal text of a number or boolean.
func (d *Decoder) ReadString(name string) string {
	token := d.readToken()
	switch token.Kind() {
	case '"', '0', 't', 'f':
		return token.String()
	}
	d.Fail(NewBadRequest("%s must be a string, a number or a boolean", name))
	return ""
}

// ReadIdentifier reads a string and checks it with ValidateIdentifier.
func (d *Decoder) ReadIdentifier(name string) string {
	identifier := d.ReadString(name)
	d.Fail(ValidateIdentifier(name, identifier))
	return identifier
}

// ReadBool reads a value with ParseBool.
func (d *Decoder) ReadBool(name string) bool {
	value, err := ParseBool(name, d.ReadString(name))
	d.Fail(err)
	return value
}

// ReadInt reads a value with ParseInt.
func (d *Decoder) ReadInt(name string, minValue, maxValue int) int {
	value, err := ParseInt(name, d.ReadString(name), minValue, maxValue)
	d.Fail(err)
	return value
}

// ReadSeconds reads a value with ParseSeconds.
func (d *Decoder) ReadSeconds(name string, maxValue time.Duration) time.Duration {
	value, err := ParseSeconds(name, d.ReadString(name), maxValue)
	d.Fail(err)
	return value
}

// ReadTime reads a value with ParseTime.
func (d *Decoder) ReadTime(name string) ticket.Time {
	value, err := ParseTime(name, d.ReadString(name))
	d.Fail(err)
	return value
}

// DecodeFields decodes a body of scalar fields, and returns their values in the order of names.
// The first field is required. Any other field than these and "password" is an error.
func (r Request) DecodeFields(names ...string) ([]string, error) {
	d := r.NewDecoder()
	values := make([]string, len(names))
	for field := range d.ReadObject("the body") {
		index := slices.Index(names, field)
		switch {
		case index >= 0:
			values[index] = d.ReadString(field)
		case field == "password":
			d.SkipValue()
		default:
			d.Fail(NewUnknownFieldError("the body", field, names))
		}
	}
	if values[0] == "" {
		d.Fail(NewBadRequest("the body has no %s; add it", names[0]))
	}
	return values, d.Close()
}

// NewUnknownFieldError returns the error for an unknown field, with a suggestion from knownFields.
func NewUnknownFieldError(objectName, field string, knownFields []string) error {
	field = field[:min(len(field), maxQuotedNameBytes)]
	return NewBadRequest("%s has an unknown field %q; %s", objectName, field, suggest.FormatSuggestion(field, knownFields))
}
