package container

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func FuzzStatusReaderKeepsJobOutput(f *testing.F) {
	const token = "TOKEN"
	f.Add([]byte("no newline"), []byte("line\n"), uint8(0))
	f.Add([]byte("\x1eTOK"), []byte("\x1e\x1eTOKE"), uint8(2))
	f.Add([]byte("\x1eTOKEN is no status\n"), []byte("\x00\xff\x1eTOKEN"), uint8(200))
	f.Fuzz(func(t *testing.T, before, after []byte, chunkSize uint8) {
		expected := slices.Concat(before, after)
		if bytes.Contains(expected, []byte(token)) && bytes.ContainsAny(expected, "{l") {
			return // the output may have a status of its own: an object, or null
		}
		status := initStatus{HasExited: true, ExitCode: 3, StartError: "a\nb"}
		reader := statusReader{token: token}
		var output []byte
		for chunk := range slices.Chunk(slices.Concat(before, formatStatusLine(token, status), after), int(chunkSize)+1) {
			output = append(output, reader.FilterStderr(chunk)...)
		}
		assert.Equal(t, string(expected), string(output)+string(reader.FlushStderr()))
		assert.Equal(t, status, reader.status)
		assert.True(t, reader.HasStarted())
	})
}
