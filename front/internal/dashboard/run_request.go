package dashboard

import (
	"bytes"
	"errors"
	"io"
	"mime/multipart"
	"net/url"
	"strings"

	"workaholic/front/internal/dashboard/view"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
)

// readFormFields returns the fields of a URL-encoded or multipart form, without its files.
func readFormFields(r httpapi.Request) (url.Values, error) {
	if boundary := r.GetMultipartBoundary(); boundary != "" {
		// No body exceeds this limit, so ReadForm creates no temporary file.
		form, err := multipart.NewReader(bytes.NewReader(r.PeekBody()), boundary).ReadForm(api.MaxBodyBytes)
		if err != nil {
			return nil, httpapi.NewBadRequest("cannot read the body as a multipart form; reload the page, and send it again")
		}
		return form.Value, nil
	}
	fields := url.Values{}
	for name, value := range r.Request().PostArgs().All() {
		fields.Add(string(name), string(value))
	}
	return fields, nil
}

// normalizeLineBreaks reverts the conversion of each line break to CRLF, which browsers apply to a form.
func normalizeLineBreaks(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func parseRunForm(fields url.Values) view.RunForm {
	getText := func(name string) string { return normalizeLineBreaks(fields.Get(name)) }
	form := view.RunForm{
		Task:           getText("task"),
		IdempotencyKey: getText("idempotencyKey"),
		Lines:          getText("lines"),
		Input:          getText("input"),
		InputIsJSON:    fields.Has("json"),
		Priority:       getText("priority"),
		Partition:      getText("partition"),
		Labels:         getText("labels"),
		Delay:          getText("delay"),
		Domain:         getText("domain"),
		Version:        getText("version"),
	}
	for _, value := range fields["argument"] {
		form.Values = append(form.Values, normalizeLineBreaks(value))
	}
	return form
}

// formFiles is a service.FileSource that records whether the form has any file.
type formFiles struct {
	reader      *httpapi.FileReader // nil once there is no further file
	hasReadFile bool
}

// newFormFiles returns the files of reader, which may be nil. hasEncodedNames is whether run.js has percent-encoded their names.
func newFormFiles(reader *httpapi.FileReader, hasEncodedNames bool) *formFiles {
	if reader != nil {
		reader.HasEncodedNames = hasEncodedNames
	}
	return &formFiles{reader: reader}
}

func (f *formFiles) NextFile() (name string, content io.Reader, err error) {
	if f.reader == nil {
		return "", nil, io.EOF
	}
	name, content, err = f.reader.NextFile()
	if errors.Is(err, io.EOF) {
		f.reader = nil
	} else {
		f.hasReadFile = true
	}
	return name, content, err
}

func (f *formFiles) GetMinTotalBytes() int64 {
	if f.reader == nil {
		return 0
	}
	return f.reader.GetMinTotalBytes()
}

// hasFiles reports whether the form has a file. It may consume the first.
func (f *formFiles) hasFiles() bool {
	if !f.hasReadFile {
		_, _, _ = f.NextFile()
	}
	return f.hasReadFile
}
