package redisconn

import (
	"sync"

	"workaholic/internal/retry"
)

// Topic shares one subscription to a channel among watchers, each of which waits for one message text.
type Topic struct {
	subscribeOnce func()

	mu       sync.Mutex
	watchers map[string]watcherSet // by message
}

type watcherSet map[chan struct{}]struct{}

// NewTopic returns a topic that subscribes to channel on the first Watch, until the pool is closed.
func (p *Pool) NewTopic(channel string) *Topic {
	t := &Topic{watchers: map[string]watcherSet{}}
	s := subscriber{channel: channel, dial: p.dial, onSubscribe: t.notifyAll, onMessage: t.notifyWatchers}
	t.subscribeOnce = sync.OnceFunc(func() { go s.run(p.ctx) })
	return t
}

// Watch returns a channel that is signaled when message was published, or may have been missed.
// The caller must call stop.
func (t *Topic) Watch(message string) (signals <-chan struct{}, stop func()) {
	watcher := make(chan struct{}, 1)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.watchers[message] == nil {
		t.watchers[message] = watcherSet{}
	}
	t.watchers[message][watcher] = struct{}{}
	t.subscribeOnce()
	return watcher, func() { t.removeWatcher(message, watcher) }
}

func (t *Topic) removeWatcher(message string, watcher chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.watchers[message], watcher)
	if len(t.watchers[message]) == 0 {
		delete(t.watchers, message)
	}
}

func (t *Topic) notifyWatchers(message string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.watchers[message].notify()
}

func (t *Topic) notifyAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, watchers := range t.watchers {
		watchers.notify()
	}
}

func (s watcherSet) notify() {
	for watcher := range s {
		retry.Notify(watcher)
	}
}
