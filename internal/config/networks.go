package config

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// mappedPrefixBits is the length of ::ffff:0:0/96, the prefix of IPv4-mapped IPv6 addresses.
const mappedPrefixBits = 96

// Networks is a list of IP networks. A single address is a network with a full-length prefix.
type Networks []netip.Prefix

// Contains reports whether address is in any of the networks. An IPv4-mapped IPv6 address is treated as IPv4.
func (n Networks) Contains(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return slices.ContainsFunc(n, func(network netip.Prefix) bool { return network.Contains(address) })
}

func (l *loader) parseNetworks(key string, values []string) Networks {
	var networks Networks
	for i, value := range values {
		network, err := parseNetwork(strings.TrimSpace(value))
		if err != nil {
			l.failAt(l.getElementNode(key, i), "must be an IP address or a CIDR, such as 192.0.2.7 or 10.0.0.0/8")
		}
		networks = append(networks, network)
	}
	return networks
}

// parseNetwork parses an IP address or a CIDR, and converts an IPv4-mapped network to IPv4.
func parseNetwork(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		text += "/" + strconv.Itoa(address.BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return netip.Prefix{}, err
	}
	network = network.Masked()
	if network.Addr().Is4In6() {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-mappedPrefixBits)
	}
	return network, nil
}
