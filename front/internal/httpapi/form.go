package httpapi

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"

	"github.com/gofiber/fiber/v2"
)

const (
	maxFormFields = 50_000
	maxFormDepth  = 8
)

// No form error quotes the form, since any part of it may be a password.
var (
	errInvalidEscape    = errors.New("a % is not followed by two hex digits; write it as %25")
	errInvalidPart      = errors.New("a part is malformed or truncated; check the boundary")
	errTooManyFields    = errors.New("it is over the limit of 50,000 fields; send JSON")
	errInvalidFieldName = errors.New("a field's name must look like data[argument][] or data[argument][0], at most 8 deep")
	errConflictingTypes = errors.New("a field has both a value and nested fields; keep one")
)

// parseForm converts data[argument][]=a to the tokens of {"data": {"argument": ["a"]}}.
// Unlike JSON text, tokens can hold arbitrary bytes.
func parseForm(contentType string, content []byte) (*formTokens, error) {
	var parser formParser
	var err error
	mediaType, parameters, _ := mime.ParseMediaType(contentType)
	if mediaType == fiber.MIMEMultipartForm {
		err = parser.parseMultipart(content, parameters["boundary"])
	} else {
		err = parser.parseURLEncoded(string(content))
	}
	if err != nil {
		return nil, NewBadRequest("cannot read the body as a form: %v", err)
	}
	return new(parser.root.appendTokens(nil)), nil
}

// formParser builds a tree from a form's fields.
type formParser struct {
	root       formNode
	fieldCount int
}

func (p *formParser) parseURLEncoded(content string) error {
	for pair := range strings.SplitSeq(content, "&") {
		escapedKey, escapedValue, _ := strings.Cut(pair, "=")
		key, keyErr := url.QueryUnescape(escapedKey)
		value, valueErr := url.QueryUnescape(escapedValue)
		if keyErr != nil || valueErr != nil {
			return errInvalidEscape
		}
		if strings.TrimSpace(key) == "" {
			continue
		}
		if err := p.addField(key, value); err != nil {
			return err
		}
	}
	return nil
}

func (p *formParser) parseMultipart(content []byte, boundary string) error {
	reader := multipart.NewReader(bytes.NewReader(content), boundary)
	for {
		part, err := reader.NextPart()
		// NextPart also returns EOF for a form that is truncated within a part's headers.
		if errors.Is(err, io.EOF) && bytes.Contains(content, []byte("--"+boundary+"--")) {
			return nil
		}
		if err != nil {
			return errInvalidPart
		}
		value, err := io.ReadAll(part)
		if err != nil {
			return errInvalidPart
		}
		if err := p.addField(part.FormName(), string(value)); err != nil {
			return err
		}
	}
}

func (p *formParser) addField(key, value string) error {
	p.fieldCount++
	if p.fieldCount > maxFormFields {
		return errTooManyFields
	}
	key, isList := strings.CutSuffix(key, "[]")
	path, err := splitFieldKey(key)
	if err != nil {
		return err
	}
	node := &p.root
	for _, name := range path {
		if node.values != nil {
			return errConflictingTypes
		}
		node = node.ensureChild(name)
	}
	if node.children != nil {
		return errConflictingTypes
	}
	node.values = append(node.values, value)
	node.isList = isList || len(node.values) > 1
	return nil
}

// splitFieldKey splits "a[b][c]" into a, b and c.
func splitFieldKey(key string) ([]string, error) {
	name, subscripts, isNested := strings.Cut(key, "[")
	path := []string{name}
	if !isNested {
		return path, nil
	}
	subscripts, isClosed := strings.CutSuffix(subscripts, "]")
	path = append(path, strings.SplitN(subscripts, "][", maxFormDepth)...)
	if !isClosed || len(path) > maxFormDepth || slices.Contains(path, "") {
		return nil, errInvalidFieldName
	}
	return path, nil
}
