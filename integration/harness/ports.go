package harness

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Reserved ports are below the kernel's ephemeral range, so that no outgoing connection uses one.
const (
	firstPort = 15000
	portCount = 15000
)

const maxReserveAttempts = 100

// ReservePort reserves a TCP port until the test ends, even while nothing listens on it. The reservation is a
// bound UDP port of the same number, so it also excludes concurrent test processes.
func ReservePort(t testing.TB) int {
	t.Helper()
	for range maxReserveAttempts {
		port := firstPort + rand.IntN(portCount)
		reservation, err := net.ListenPacket("udp", formatLoopbackAddress(port))
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = reservation.Close() })
		if canBind(t, port) {
			return port
		}
	}
	t.Fatal("cannot find a free port")
	return 0
}

// canBind reports whether no server listens on a TCP port. It is much faster than ListListenAddresses.
func canBind(t testing.TB, port int) bool {
	t.Helper()
	syscall.ForkLock.RLock() // no child may inherit the socket
	defer syscall.ForkLock.RUnlock()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	require.NoError(t, err)
	defer func() { _ = syscall.Close(fd) }()
	require.NoError(t, syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	return syscall.Bind(fd, &syscall.SockaddrInet4{Port: port}) == nil
}

func formatLoopbackAddress(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// ListListenAddresses returns the addresses that listen on a TCP port, according to /proc/net.
func ListListenAddresses(t testing.TB, port int) (addresses []netip.Addr) {
	t.Helper()
	const (
		localAddressColumn = 1
		stateColumn        = 3
		stateListen        = "0A"
	)
	for line := range strings.Lines(readFileOrEmpty("/proc/net/tcp") + readFileOrEmpty("/proc/net/tcp6")) {
		fields := strings.Fields(line)
		digits, found := strings.CutSuffix(fields[localAddressColumn], fmt.Sprintf(":%04X", port))
		if !found || fields[stateColumn] != stateListen {
			continue
		}
		raw, err := hex.DecodeString(digits)
		require.NoError(t, err)
		// The kernel prints an address as little-endian 32-bit words.
		for word := range slices.Chunk(raw, 4) {
			slices.Reverse(word)
		}
		address, _ := netip.AddrFromSlice(raw)
		addresses = append(addresses, address)
	}
	return addresses
}
