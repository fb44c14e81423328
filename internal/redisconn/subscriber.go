package redisconn

import (
	"context"
	"time"

	"github.com/gomodule/redigo/redis"

	"workaholic/internal/retry"
)

const (
	pingInterval        = 5 * time.Second // less than ioTimeout, so that an idle subscription does not time out
	resubscribeInterval = 200 * time.Millisecond
)

// subscriber keeps one pub/sub channel subscribed.
type subscriber struct {
	channel     string
	dial        func() (redis.Conn, error)
	onSubscribe func() // called after each subscription, since earlier messages are lost
	onMessage   func(message string)
}

// run receives messages until ctx is done, and reconnects after every error.
func (s subscriber) run(ctx context.Context) {
	_ = retry.Do(ctx, retry.Policy{Interval: resubscribeInterval}, func() error { return s.receiveMessages(ctx) })
}

// receiveMessages subscribes on a new connection, and returns the error that ends it.
func (s subscriber) receiveMessages(ctx context.Context) error {
	conn, err := s.dial()
	if err != nil {
		return err
	}
	subscription := redis.PubSubConn{Conn: conn}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go s.subscribeAndPing(ctx, subscription)

	for {
		switch event := subscription.ReceiveWithTimeout(ioTimeout).(type) {
		case redis.Subscription:
			s.onSubscribe()
		case redis.Message:
			s.onMessage(string(event.Data))
		case redis.Error: // such as a denial, or OOM from Redis 8; the watchers then poll at resubscribeInterval
			s.onSubscribe()
			return event
		case error:
			return event
		}
	}
}

// subscribeAndPing is the connection's only writer. It closes the connection after an error or when ctx is done.
func (s subscriber) subscribeAndPing(ctx context.Context, subscription redis.PubSubConn) {
	defer subscription.Close()
	err := subscription.Subscribe(s.channel)
	for err == nil && retry.Sleep(ctx, pingInterval) {
		err = subscription.Ping("")
	}
}
