package redisconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/config"
)

const (
	sentinelTimeout  = 500 * time.Millisecond // short, because another Sentinel can be tried
	failoverChannel  = "+switch-master"
	sentinelACLRules = "+sentinel|get-master-addr-by-name +subscribe +ping &" + failoverChannel
)

// sentinelClient finds the primary through the configured Sentinels.
type sentinelClient struct {
	settings        config.Redis
	subscribedIndex atomic.Int32 // of the Sentinel to which watchFailovers is subscribed
}

// dialPrimary connects to the first address, as reported by a Sentinel, that confirms its role.
// It begins with the subscribed Sentinel, which is alive and may know of a failover before the others.
func (s *sentinelClient) dialPrimary(options []redis.DialOption) (redis.Conn, error) {
	addresses := s.settings.Sentinel.Addresses
	first := s.subscribedIndex.Load()
	var primaryErr error
	var sentinelErrs []error
	for _, sentinelAddress := range slices.Concat(addresses[first:], addresses[:first]) {
		address, err := s.queryPrimaryAddress(sentinelAddress)
		if err != nil {
			sentinelErrs = append(sentinelErrs, s.explainError(sentinelAddress, err))
			continue
		}
		conn, err := dialVerifiedPrimary(address, options)
		if err == nil {
			return conn, nil
		}
		primaryErr = err
	}
	if primaryErr != nil {
		return nil, primaryErr
	}
	return nil, joinSentinelErrors(sentinelErrs)
}

// joinSentinelErrors lists errs on one line. The result is a settingsError only if each of them is one,
// since otherwise a retry may succeed.
func joinSentinelErrors(errs []error) error {
	var messages []string
	isPermanent := true
	for _, err := range errs {
		messages = append(messages, err.Error())
		isPermanent = isPermanent && isSettingsError(err)
	}
	joined := errors.New(strings.Join(slices.Compact(messages), "; "))
	if isPermanent {
		return settingsError{joined}
	}
	return joined
}

func dialVerifiedPrimary(address string, options []redis.DialOption) (redis.Conn, error) {
	conn, err := redis.Dial("tcp", address, options...)
	if err != nil {
		return nil, err
	}
	if err := verifyPrimaryRole(conn, address); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func verifyPrimaryRole(conn redis.Conn, address string) error {
	reply, err := redis.Values(conn.Do("ROLE"))
	if err != nil {
		return err
	}
	var role string
	if _, err := redis.Scan(reply, &role); err != nil || role != "master" {
		return fmt.Errorf("%s is no longer the primary", address)
	}
	return nil
}

// queryPrimaryAddress also sends the commands of watchFailovers, which would miss every failover if an ACL denied them.
func (s *sentinelClient) queryPrimaryAddress(sentinelAddress string) (string, error) {
	conn, err := s.dialSentinel(sentinelAddress)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	reply, err := redis.Values(conn.Do("SENTINEL", "get-master-addr-by-name", s.settings.Sentinel.Master))
	if err != nil {
		return "", err
	}
	var host, port string
	if _, err := redis.Scan(reply, &host, &port); err != nil {
		return "", err
	}
	if err := conn.Send("PING"); err != nil {
		return "", err
	}
	_, err = conn.Do("SUBSCRIBE", failoverChannel) // also returns an error reply to PING
	return net.JoinHostPort(host, port), err
}

// explainError adds the responsible setting, if there is one, to an error of the Sentinel at address.
func (s *sentinelClient) explainError(address string, err error) error {
	reply, isReply := errors.AsType[redis.Error](err)
	switch {
	case errors.Is(err, redis.ErrNil): // not permanent: a new Sentinel may be told to monitor the primary later
		return fmt.Errorf("the Sentinel at %s knows no primary %q; check redis.sentinel.master", address, s.settings.Sentinel.Master)
	case !isReply:
		return err
	case IsDenial(reply):
		return newSettingsError("the Sentinel at %s denied a command (%w); grant redis.sentinel.username %q %s",
			address, err, cmp.Or(s.settings.Sentinel.Username, "default"), sentinelACLRules)
	case containsAny(reply, authenticationFragments): // the reply is not quoted, since it may repeat the password
		return newSettingsError("cannot authenticate to the Sentinel at %s; check redis.sentinel.username and redis.sentinel.password", address)
	case containsAny(reply, unavailableFragments):
		return fmt.Errorf("the Sentinel at %s is unavailable: %w", address, err)
	default:
		return newSettingsError("%s does not answer as a Sentinel (%w); check redis.sentinel.addresses", address, err)
	}
}

func (s *sentinelClient) dialSentinel(address string) (redis.Conn, error) {
	return redis.Dial("tcp", address,
		redis.DialNetDial(transport{settings: s.settings, timeout: sentinelTimeout}.dial),
		redis.DialReadTimeout(sentinelTimeout),
		redis.DialWriteTimeout(sentinelTimeout),
		redis.DialUsername(s.settings.Sentinel.Username),
		redis.DialPassword(s.settings.Sentinel.Password))
}

// watchFailovers calls onFailover, until ctx is done, whenever the primary was or may have been replaced.
// A replaced primary accepts writes, and loses them, until Sentinel demotes it.
func (s *sentinelClient) watchFailovers(ctx context.Context, onFailover func()) {
	sentinel := s.settings.Sentinel
	index := -1
	subscriber{
		channel: failoverChannel,
		dial: func() (redis.Conn, error) {
			index = (index + 1) % len(sentinel.Addresses)
			return s.dialSentinel(sentinel.Addresses[index])
		},
		onSubscribe: func() {
			s.subscribedIndex.Store(int32(index))
			onFailover()
		},
		onMessage: func(message string) {
			if strings.HasPrefix(message, sentinel.Master+" ") {
				slog.Debug("Sentinel reported a new primary", "switch", message)
				onFailover()
			}
		},
	}.run(ctx)
}
