package httpapi

import (
	"crypto/tls"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIsDisconnectedDetectsCloseBehindUnreadBytes(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	conn, err := listener.Accept()
	require.NoError(t, err)
	defer conn.Close()

	_, err = client.Write([]byte("read, unread"))
	require.NoError(t, err)
	_, err = conn.Read(make([]byte, 4))
	require.NoError(t, err)
	assert.False(t, isDisconnected(conn))

	require.NoError(t, client.Close())
	assert.Eventually(t, func() bool { return isDisconnected(conn) && isDisconnected(tls.Server(conn, nil)) }, time.Minute, time.Millisecond)
}
