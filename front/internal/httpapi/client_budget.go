package httpapi

import (
	"context"
	"net/netip"
	"sync"
)

// ipv6ClientPrefixBits is the size of the network that one IPv6 host usually controls.
const ipv6ClientPrefixBits = 64

// ClientBudget is a Budget for clients whose identity is not verified: one address can hold, or wait for,
// only a share of it. It is safe for concurrent use.
type ClientBudget struct {
	total      *Budget
	shareBytes int

	mutex  sync.Mutex
	shares map[netip.Prefix]*clientShare // only of the clients with a request in progress
}

type clientShare struct {
	*Budget
	requestCount int
}

// NewClientBudget returns a budget of capacity bytes, of which one client can reserve shareBytes.
func NewClientBudget(capacity, shareBytes int) *ClientBudget {
	return &ClientBudget{total: NewBudget(capacity), shareBytes: shareBytes, shares: map[netip.Prefix]*clientShare{}}
}

// Reserve is Budget.Reserve within the share of address.
func (b *ClientBudget) Reserve(ctx context.Context, address netip.Addr, size int) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, reservationTimeout) // for both waits together
	defer cancel()

	share, closeShare := b.openShare(address)
	releaseShare, err := share.Reserve(ctx, size)
	if err != nil {
		closeShare()
		return nil, err
	}
	releaseTotal, err := b.total.Reserve(ctx, size)
	if err != nil {
		releaseShare()
		closeShare()
		return nil, err
	}
	return sync.OnceFunc(func() {
		releaseTotal()
		releaseShare()
		closeShare()
	}), nil
}

// HasWaiters reports whether a request waits for bytes that address could release. One that waits for
// the share of another address does not count, so that a single client cannot impose a minimum rate on the others.
func (b *ClientBudget) HasWaiters(address netip.Addr) bool {
	share, closeShare := b.openShare(address)
	defer closeShare()
	return share.waiterCount.Load() > 0 || b.total.waiterCount.Load() > 0
}

// openShare returns the share of address. The caller must call closeShare once.
func (b *ClientBudget) openShare(address netip.Addr) (budget *Budget, closeShare func()) {
	address = address.Unmap()
	client, _ := address.Prefix(min(address.BitLen(), ipv6ClientPrefixBits)) // the length is always valid
	b.mutex.Lock()
	defer b.mutex.Unlock()
	share := b.shares[client]
	if share == nil {
		share = &clientShare{Budget: NewBudget(b.shareBytes)}
		b.shares[client] = share
	}
	share.requestCount++
	return share.Budget, func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if share.requestCount--; share.requestCount == 0 {
			delete(b.shares, client)
		}
	}
}
