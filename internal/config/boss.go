package config

import "time"

// The values of boss.on_term, which selects how a boss handles SIGTERM.
const (
	OnTermGracefulWait = "graceful_wait" // let running jobs finish
	OnTermGraceful     = "graceful"      // let running jobs finish, and allow a new boss to start meanwhile
	OnTermImmediate    = "immediate"     // interrupt running jobs and requeue them
)

// Boss configures how workers are started and stopped.
type Boss struct {
	SpawnDelay         time.Duration
	OnTerm             string
	ShutdownTimeout    time.Duration // 0 waits for running jobs indefinitely
	SingleProcessGroup bool
}

func (l *loader) buildBoss() Boss {
	section := l.settings.Boss
	return Boss{
		SpawnDelay:         l.parseDuration("boss.spawn_delay", section.SpawnDelay, time.Millisecond),
		OnTerm:             l.parseEnum("boss.on_term", section.OnTerm, OnTermGracefulWait, OnTermGraceful, OnTermImmediate),
		ShutdownTimeout:    l.parseDuration("boss.shutdown_timeout", section.ShutdownTimeout, time.Second),
		SingleProcessGroup: section.SingleProcessGroup,
	}
}
