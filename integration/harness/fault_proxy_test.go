package harness

import (
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// echoServer is a loopback server that writes back the data it receives.
type echoServer struct{ net.Listener }

func (s echoServer) Port() int { return s.Addr().(*net.TCPAddr).Port }

func startEchoProxy(t *testing.T) *FaultProxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer connection.Close()
				_, _ = io.Copy(connection, connection)
			}()
		}
	}()
	return NewFaultProxy(t, echoServer{listener})
}

// echoByte sends one byte over a new connection to proxy, and waits up to timeout for its echo.
func echoByte(proxy *FaultProxy, timeout time.Duration) error {
	connection, err := net.Dial("tcp", formatLoopbackAddress(proxy.Port()))
	if err != nil {
		return err
	}
	defer connection.Close()
	if err := connection.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	buffer := []byte{'x'}
	if _, err := connection.Write(buffer); err != nil {
		return err
	}
	_, err = connection.Read(buffer)
	return err
}

func TestFaultProxyInjectsFaultUntilRestore(t *testing.T) {
	for name, testCase := range map[string]struct {
		inject   func(*FaultProxy)
		expected error
	}{
		"StopListening":   {(*FaultProxy).StopListening, syscall.ECONNREFUSED},
		"DiscardRequests": {(*FaultProxy).DiscardRequests, os.ErrDeadlineExceeded},
		"DiscardReplies":  {(*FaultProxy).DiscardReplies, os.ErrDeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			proxy := startEchoProxy(t)
			testCase.inject(proxy)
			assert.ErrorIs(t, echoByte(proxy, 200*time.Millisecond), testCase.expected)
			proxy.Restore()
			assert.NoError(t, echoByte(proxy, DefaultTimeout))
		})
	}
}

func TestFaultProxyDelaysReplies(t *testing.T) {
	const latency, jitter = 200 * time.Millisecond, 50 * time.Millisecond
	proxy := startEchoProxy(t)
	proxy.DelayReplies(latency, jitter)
	startedAt := time.Now()
	require.NoError(t, echoByte(proxy, DefaultTimeout))
	assert.GreaterOrEqual(t, time.Since(startedAt), latency-jitter)
}
