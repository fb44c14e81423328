package httpapi

import (
	"net/netip"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestClientBudgetLimitsEachAddressToItsShare(t *testing.T) {
	for name, addresses := range map[string]struct{ first, sameClient, second, third string }{
		"IPv4": {"192.0.2.1", "::ffff:192.0.2.1", "192.0.2.2", "192.0.2.3"},
		"IPv6": {"2001:db8::1", "2001:db8::2", "2001:db8:0:1::1", "2001:db8:0:2::1"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				budget := NewClientBudget(16, 8)
				reserve := func(address string, size int) (func(), error) {
					return budget.Reserve(t.Context(), netip.MustParseAddr(address), size)
				}
				releaseFirst, err := reserve(addresses.first, 8)
				require.NoError(t, err)
				waiterErr := make(chan error)
				go func() {
					_, err := reserve(addresses.sameClient, 8)
					waiterErr <- err
				}()
				synctest.Wait()
				assert.True(t, budget.HasWaiters(netip.MustParseAddr(addresses.first)))
				assert.False(t, budget.HasWaiters(netip.MustParseAddr(addresses.second)))

				releaseSecond, err := reserve(addresses.second, 8)
				require.NoError(t, err, "a client that waits for its share delays no other")
				require.ErrorIs(t, <-waiterErr, errBudgetExhausted)
				_, err = reserve(addresses.third, 1)
				require.ErrorIs(t, err, errBudgetExhausted)

				releaseFirst()
				releaseSecond()
				assert.False(t, budget.HasWaiters(netip.MustParseAddr(addresses.first)))
				assert.Empty(t, budget.shares)
			})
		})
	}
}
