package httpapi

import (
	"bytes"
	"errors"
	"io"
	"mime/multipart"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func FuzzFieldReaderSplitsAnyBody(f *testing.F) {
	f.Add("--b\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--b\r\nContent-Disposition: form-data; name=files; filename=x\r\n\r\n2\r\n--b--")
	f.Add("--b\ncontent-disposition:form-data;filename=x;name=\"files\"\n\n2\n--b--\n")
	f.Add("--b" + strings.Repeat(" ", 4093) + "Content-Disposition: form-data; name=files;" + strings.Repeat(" ", 5000))
	f.Add(`{"data": {"taskName": "echo"}}`)
	f.Fuzz(func(t *testing.T, body string) {
		reader := NewFieldReader(strings.NewReader(body), "b", len(body))
		fields, err := io.ReadAll(reader)
		require.NoError(t, err)
		if reader.GetFiles() == nil {
			require.Equal(t, body, string(fields))
			return
		}
		require.Less(t, len(fields), len(body))
		for {
			_, content, err := reader.GetFiles().NextFile()
			if err == nil {
				_, err = io.Copy(io.Discard, content)
			}
			if err != nil {
				status, _ := ConvertError(err)
				require.True(t, errors.Is(err, io.EOF) || status == 400, "%v", err)
				return
			}
		}
	})
}

func FuzzFormKeepsItsFieldAndFile(f *testing.F) {
	f.Add("Content-Disposition: form-data; name=files\r\n\r\n", "a/ü.txt", "\r\n--")
	f.Add(strings.Repeat("x", 10_000), `say "hi"`, "")
	f.Add("", "a\nb%22\\", "x")
	f.Fuzz(func(t *testing.T, value, name, content string) {
		var body bytes.Buffer
		writer := multipart.NewWriter(&body)
		require.NoError(t, writer.WriteField("field", value))
		file, err := writer.CreateFormFile("files", "f"+name)
		require.NoError(t, err)
		_, _ = io.WriteString(file, content)
		require.NoError(t, writer.Close())

		reader := NewFieldReader(iotest.OneByteReader(&body), writer.Boundary(), body.Len())
		fields, err := io.ReadAll(reader)
		require.NoError(t, err)
		var parser formParser
		require.NoError(t, parser.parseMultipart(fields, writer.Boundary()))
		require.Equal(t, []string{value}, parser.root.children["field"].values)
		actualName, actualContent, err := reader.GetFiles().NextFile()
		if err != nil { // a name is either exact or rejected
			return
		}
		require.Equal(t, "f"+name, actualName)
		require.NoError(t, iotest.TestReader(actualContent, []byte(content)))
	})
}
