package redisconn

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"workaholic/internal/config"

	"github.com/gomodule/redigo/redis"
)

// discoveryTimeout is short, because another node can be asked.
const discoveryTimeout = time.Second

// locator finds the server that owns a key: the configured one, or the primary of the key's slot if
// that server is a node of a Redis Cluster.
//
// It follows no redirection. MOVED and ASK count as an outage, which discards the connections, so the
// next dial locates the slot again. A script must never run against a slot that has partly moved.
type locator struct {
	key       string
	seeds     []string  // the configured addresses
	transport transport // for discovery

	mu           sync.Mutex
	isStandalone bool     // a seed has reported that it is not in cluster mode
	nodes        []string // from the last slot map
	nextIndex    int      // rotates the first node to ask, so that one with a stale map cannot always win
}

func newLocator(settings config.Redis, key string) *locator {
	seeds := settings.Addresses
	if len(seeds) == 0 {
		seeds = []string{net.JoinHostPort(settings.Host, strconv.Itoa(settings.Port))}
	}
	return &locator{key: key, seeds: seeds, transport: transport{settings: settings, timeout: discoveryTimeout}}
}

// dialPrimary connects to the server that owns the key.
func (l *locator) dialPrimary(options []redis.DialOption) (redis.Conn, error) {
	address, err := l.findPrimary(options)
	if err != nil {
		return nil, err
	}
	return redis.Dial("tcp", address, options...)
}

// findPrimary returns the address of the key's primary, from the first node that responds.
func (l *locator) findPrimary(options []redis.DialOption) (string, error) {
	candidates, isStandalone := l.listCandidates()
	if isStandalone {
		return l.seeds[0], nil
	}
	var firstErr error
	for _, address := range candidates {
		primary, err := l.queryNode(options, address)
		if err == nil {
			return primary, nil
		}
		if firstErr == nil || IsErrorReply(err) || isSettingsError(err) { // a denial says more than a refused connection
			firstErr = err
		}
	}
	return "", firstErr
}

func (l *locator) listCandidates() (addresses []string, isStandalone bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	addresses = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.seeds, l.nodes))))
	first := l.nextIndex % len(addresses)
	l.nextIndex++
	return slices.Concat(addresses[first:], addresses[:first]), l.isStandalone
}

// queryNode asks the server at address for the primary of the key's slot.
func (l *locator) queryNode(options []redis.DialOption, address string) (string, error) {
	// These replace the options of a blocking socket too, which would ignore the timeouts.
	overrides := []redis.DialOption{
		redis.DialNetDial(l.transport.dial),
		redis.DialReadTimeout(discoveryTimeout),
		redis.DialWriteTimeout(discoveryTimeout),
	}
	conn, err := redis.Dial("tcp", address, slices.Concat(options, overrides)...)
	if err != nil {
		return "", err
	}
	defer conn.Close()

	info, err := redis.String(conn.Do("INFO", "cluster"))
	switch {
	case IsErrorReply(err): // the caller's own command reports the cause
		return address, nil
	case err != nil:
		return "", err
	case !strings.Contains(info, "cluster_enabled:1"):
		return address, l.recordStandalone(address)
	}

	slot, slotErr := redis.Int(conn.Do("CLUSTER", "KEYSLOT", l.key))
	slotMap, mapErr := redis.Values(conn.Do("CLUSTER", "SLOTS"))
	if err := cmp.Or(slotErr, mapErr); err != nil {
		return "", fmt.Errorf("cannot read the cluster's slots, which needs +cluster|keyslot and +cluster|slots: %w", err)
	}
	ranges, err := parseSlotMap(slotMap, address)
	if err != nil {
		return "", fmt.Errorf("cannot parse CLUSTER SLOTS of %s: %w", address, err)
	}
	index := slices.IndexFunc(ranges, func(r slotRange) bool { return r.first <= slot && slot <= r.last })
	if index < 0 {
		return "", fmt.Errorf("no node of the cluster at %s serves slot %d", address, slot)
	}
	l.recordNodes(ranges)
	return ranges[index].addresses[0], nil
}

// recordStandalone fails if there are several seeds, since roles would then use different servers.
func (l *locator) recordStandalone(address string) error {
	if len(l.seeds) > 1 {
		return redis.Error(address + " is not in cluster mode; redis.addresses is for the nodes of a Redis Cluster, so use redis.host")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.nodes) > 0 {
		return errors.New(address + " has left the cluster")
	}
	l.isStandalone = true
	return nil
}

func (l *locator) recordNodes(ranges []slotRange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.nodes = nil
	for _, r := range ranges {
		l.nodes = append(l.nodes, r.addresses...)
	}
}

// slotRange is one entry of the reply to CLUSTER SLOTS.
type slotRange struct {
	first, last int
	addresses   []string // the primary, then its replicas
}

// parseSlotMap parses the reply to CLUSTER SLOTS of the node at queriedAddress.
func parseSlotMap(entries []any, queriedAddress string) ([]slotRange, error) {
	queriedHost, _, _ := net.SplitHostPort(queriedAddress)
	ranges := make([]slotRange, len(entries))
	for i, entry := range entries {
		fields, _ := entry.([]any)
		nodes, err := redis.Scan(fields, &ranges[i].first, &ranges[i].last)
		if err != nil || len(nodes) == 0 {
			return nil, fmt.Errorf("entry %d has no slot range and primary", i)
		}
		for _, node := range nodes {
			nodeFields, _ := node.([]any)
			var host string // null or empty means the host that was queried
			var port int
			if _, err := redis.Scan(nodeFields, &host, &port); err != nil {
				return nil, err
			}
			ranges[i].addresses = append(ranges[i].addresses, net.JoinHostPort(cmp.Or(host, queriedHost), strconv.Itoa(port)))
		}
	}
	return ranges, nil
}
