package config

import (
	"time"

	"workaholic/internal/configfile"
)

const minPresumeDeadSeconds = 0.1

// Cluster configures how workers are allocated among bosses.
type Cluster struct {
	Name             string
	GlobalMaximums   map[string]int // the maximum worker count over all hosts, by pool name
	Rebalance        bool
	PresumeDeadAfter time.Duration
}

func (l *loader) buildCluster() Cluster {
	section := l.settings.Cluster
	if section.Name != "" {
		l.parseName("cluster.name", section.Name)
	}
	if section.PresumeDeadAfter < minPresumeDeadSeconds {
		l.fail("cluster.presume_dead_after", "must be at least %v seconds", minPresumeDeadSeconds)
	}
	return Cluster{
		Name:             section.Name,
		GlobalMaximums:   l.convertPoolMap("cluster.global_maximums", section.GlobalMaximums, l.parseGlobalMaximum),
		Rebalance:        section.Rebalance,
		PresumeDeadAfter: l.parseDuration("cluster.presume_dead_after", section.PresumeDeadAfter, time.Second),
	}
}

func (l *loader) parseGlobalMaximum(node configfile.Node, maximum int) int {
	if maximum < 0 || !node.IsSet() {
		l.failAt(node, "must be 0 or more workers")
	}
	return maximum
}
