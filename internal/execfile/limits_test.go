package execfile

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func BenchmarkSampleOneProcess(b *testing.B) {
	command := &Command{File: "sleep", Args: []string{"60"}, Limits: Limits{MemoryBytes: 1 << 30}}
	process, err := NewRunner().Start(command, func(Stream, []byte) {})
	require.NoError(b, err)
	defer process.Close()
	for b.Loop() {
		process.enforceLimits()
	}
	for !process.Poll(time.Millisecond) {
		process.Kill()
	}
}
