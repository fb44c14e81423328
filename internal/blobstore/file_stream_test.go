package blobstore

import (
	"bytes"
	"cmp"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type memorySink map[string]string

func (s memorySink) AddFile(name string, content io.Reader) error {
	data, err := io.ReadAll(content)
	s[name] = string(data)
	return err
}

func FuzzFileStreamRoundTripsAndDetectsTruncation(f *testing.F) {
	f.Add("a/b\n%é", "0\r\n\n")
	f.Add("empty", "")
	f.Fuzz(func(t *testing.T, name, content string) {
		_ = ReadFileStream(strings.NewReader(content), memorySink{}) // must not panic
		if ValidateFileName(name) != nil || name == "last" || len(name)+len(content) > 100 {
			return
		}
		var stream bytes.Buffer
		require.NoError(t, WriteFileStream(&stream, func(sink FileSink) error {
			return cmp.Or(sink.AddFile(name, strings.NewReader(content)), sink.AddFile("last", strings.NewReader("x")))
		}))
		for length := range stream.Len() {
			require.Error(t, ReadFileStream(bytes.NewReader(stream.Bytes()[:length]), memorySink{}), "length %d", length)
		}
		files := memorySink{}
		require.NoError(t, ReadFileStream(&stream, files))
		require.Equal(t, memorySink{name: content, "last": "x"}, files)
	})
}
