package testbed

import (
	"path/filepath"
	"slices"
	"strconv"
)

// Role is a subcommand of a target. Roles start separately, so that a backlog can be enqueued before any worker runs.
type Role string

// The roles of a target. Only Workaholic has up.
const (
	Front Role = "front"
	Boss  Role = "boss"
	up    Role = "up"
)

// Target is a system under measurement. It serves /readyz, /work/new, /work/batch, /work/status
// and the counts of /tasks as Workaholic does, and runs the testbed's worklist.
type Target struct {
	// Name is the header of its column, and its key in saved results.
	Name string
	// FastestConcurrency is the number of slots at which a peer runs the most in-process no-ops per second.
	FastestConcurrency int

	peerProgram  string // the name of a peer's executable in Options.PeersDir
	peerFlags    []string
	usesPostgres bool // a peer stores its jobs in PostgreSQL instead of Redis
	isBaseline   bool // run Options.BaselinePath instead of Options.WorkaholicPath
	isThin       bool // workers reach the queue through the front
}

var (
	// Workaholic is the binary under test.
	Workaholic = &Target{Name: "Workaholic"}
	// Baseline is a second Workaholic binary, for comparison. It is not a peer.
	Baseline = &Target{Name: "baseline", isBaseline: true}
	// Floor has no queue and no processes. A scenario that lists it performs the work directly.
	Floor = &Target{Name: "floor"}

	// AsynqFastPoll is asynq with a short check interval.
	AsynqFastPoll = &Target{Name: "asynq, 10 ms", FastestConcurrency: 64, peerProgram: "asynq", peerFlags: []string{"--check-interval", "10ms"}}
	// River is the peer on PostgreSQL.
	River = &Target{Name: "River", FastestConcurrency: 2000, peerProgram: "river", usesPostgres: true}

	asynq  = &Target{Name: "asynq", FastestConcurrency: 64, peerProgram: "asynq"}
	bullMQ = &Target{Name: "BullMQ", FastestConcurrency: 256, peerProgram: "bullmq"}

	// Peers are the other job queues, in every measured configuration.
	Peers = []*Target{asynq, AsynqFastPoll, bullMQ, River}
	// DistinctSystems has one configuration of each system. It is for scenarios in which
	// asynq's default check interval gives the same result as 10 ms, or a worse one.
	DistinctSystems = []*Target{Workaholic, AsynqFastPoll, bullMQ, River}
	// RedisSystems are the DistinctSystems that store their jobs in Redis.
	RedisSystems = []*Target{Workaholic, AsynqFastPoll, bullMQ}
)

// ListTargets returns Workaholic, all peers, and then additional.
func ListTargets(additional ...*Target) []*Target {
	return slices.Concat([]*Target{Workaholic}, Peers, additional)
}

// IsWorkaholic reports whether t runs a Workaholic binary, which includes the baseline.
func (t *Target) IsWorkaholic() bool { return t != Floor && t.peerProgram == "" }

// WithThinWorkers returns a copy of the Workaholic target t whose workers reach the queue through the front.
func (t *Target) WithThinWorkers() *Target {
	thin := *t
	thin.isThin = true
	return &thin
}

// getExecutablePath returns the program that the target's roles run.
func (tb *Testbed) getExecutablePath() string {
	switch {
	case tb.Target.isBaseline:
		return tb.BaselinePath
	case tb.Target.IsWorkaholic():
		return tb.WorkaholicPath
	default:
		return filepath.Join(tb.PeersDir, tb.Target.peerProgram)
	}
}

// buildCommand returns the command line that starts role.
func (tb *Testbed) buildCommand(role Role) []string {
	command := []string{tb.getExecutablePath(), string(role)}
	if !tb.Target.IsWorkaholic() {
		return slices.Concat(command, tb.storeFlags, []string{
			"--listen", tb.FrontAddress(),
			"--worklist", tb.Path(worklistFileName),
			"--slots", strconv.Itoa(tb.Config.Worker.Number),
		}, tb.Target.peerFlags)
	}
	command = append(command, "--config", tb.Path(configFileName))
	if tb.Target.isThin && role == Boss {
		command = append(command, "--front", tb.URL(""))
	}
	return command
}
