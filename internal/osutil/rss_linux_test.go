package osutil

import (
	"bytes"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func measureChildRSS(t *testing.T) int64 {
	t.Helper()
	command := exec.CommandContext(t.Context(), "true")
	require.NoError(t, command.Run())
	return command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss * maxRSSUnitBytes
}

func TestChildDoesNotInheritPeakRSSAfterReset(t *testing.T) {
	const bufferBytes = 64 << 20
	PreparePeakRSSReset()
	runtime.KeepAlive(bytes.Repeat([]byte{1}, bufferBytes))
	inheritedBytes := measureChildRSS(t)
	require.GreaterOrEqual(t, inheritedBytes, int64(bufferBytes))

	ResetPeakRSS()
	assert.Less(t, measureChildRSS(t), inheritedBytes-bufferBytes/2)
}

func BenchmarkResetPeakRSS(b *testing.B) {
	PreparePeakRSSReset()
	for b.Loop() {
		ResetPeakRSS()
	}
}
