// Package protocol defines the messages that workers and bosses exchange with the queue, either
// directly or as JSON through a front.
//
// A worker sends a ClaimRequest and receives a Job, renews the job's lease with Progress, and
// finishes it with a Report. A boss sends a Heartbeat with its current state and receives its
// DesiredState.
package protocol

import (
	"slices"

	"github.com/google/uuid"

	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// Heartbeat is the periodic report of a boss. A standalone boss has a nil Cluster, and is
// treated as a cluster of one node.
type Heartbeat struct {
	ID              string           `json:"id"`
	Host            string           `json:"host"`
	Cluster         *ClusterSettings `json:"cluster,omitzero"`
	ResetLimits     bool             `json:"announce"` // set after a start or reload: applies the maximums and clears a scale override
	Stopping        bool             `json:"stopping"`
	DeadAfterMillis int64            `json:"deadAfter"`
	Pools           []PoolState      `json:"pools"`
	PoolStatuses    []PoolStatus     `json:"roster,omitzero"`
}

// ClusterSettings holds the settings that all bosses with the same cluster name share.
type ClusterSettings struct {
	Name      string         `json:"name"`
	Maximums  map[string]int `json:"maximums"` // the cluster-wide worker limits, by pool name
	Rebalance bool           `json:"rebalance"`
}

// PoolState is the input from which a pool's Allocation is computed. Running and Stopping hold worker numbers.
type PoolState struct {
	Name     string   `json:"name"`
	Max      int      `json:"max"`
	Running  []int    `json:"running"` // the workers to keep on a scale-down come first
	Stopping []int    `json:"stopping"`
	Groups   []string `json:"groups"`
}

// DesiredState is the response to a Heartbeat. It has one Allocation for each of the heartbeat's Pools.
type DesiredState struct {
	FencingToken string       `json:"permit"`
	Allocations  []Allocation `json:"shares"`
}

// Allocation lists the workers that a pool should run.
type Allocation struct {
	Max           int   `json:"max"`    // the boss's configured maximum, or the scale override
	Capped        bool  `json:"capped"` // whether a cluster-wide maximum applies
	WorkerNumbers []int `json:"numbers"`
}

// PoolStatus describes one pool of one boss, for the API and the dashboard.
type PoolStatus struct {
	Name      string       `json:"name"`
	Host      string       `json:"host"`
	Runtime   string       `json:"runtime"`
	Domain    string       `json:"domain"`
	Status    string       `json:"status"`
	Tasks     []string     `json:"tasks"` // sorted
	Workers   []WorkerInfo `json:"workers"`
	Remote    bool         `json:"remote,omitzero"` // whether it represents one remote worker that polls a front
	Heartbeat ticket.Time  `json:"heartbeat,omitzero"`

	NodeID        string `json:"-"` // identifies its boss, since a host can run several
	RequestedSize int    `json:"-"` // the configured or scaled size, which len(Workers) can differ from
}

// The statuses of pools and workers.
const (
	StatusRunning  = "running"
	StatusIdle     = "idle"
	StatusBusy     = "busy"
	StatusStopping = "stopping"
)

// ServesTask reports whether the pool is running and claims the tickets of task in the pool's domain.
func (p PoolStatus) ServesTask(task string) bool {
	_, found := slices.BinarySearch(p.Tasks, task)
	return found && p.Status == StatusRunning
}

// Poller returns the worker that a remote pool represents, or nil if the pool is not remote.
func (p PoolStatus) Poller() *WorkerInfo {
	if !p.Remote || len(p.Workers) != 1 {
		return nil
	}
	return &p.Workers[0]
}

// WorkerInfo describes one worker process.
type WorkerInfo struct {
	ID       string     `json:"id"`
	OwnerID  string     `json:"holder"` // the prefix of its lease tokens
	PID      int        `json:"pid"`
	Stopping bool       `json:"stopping,omitzero"`
	JobsDone int64      `json:"jobsDone"`
	Ticket   *uuid.UUID `json:"-"`
}

// Registration publishes the task definitions of one worklist. With nil Tasks, it only refreshes
// an earlier registration of the same Source.
type Registration struct {
	Source    string                          `json:"source"`           // the worklist's host and path
	LoadError string                          `json:"problem,omitzero"` // why the latest edit of the worklist was rejected
	Tasks     map[string]*worklist.Definition `json:"tasks,omitzero"`

	PublisherID string `json:"publisher,omitzero"` // distinguishes the processes that publish one Source
	Stopped     bool   `json:"stopped,omitzero"`   // the publisher is exiting
}

// RecoverRequest releases the leases of a worker or boss that has exited.
type RecoverRequest struct {
	OwnerID      string `json:"holder"`
	StartedToken string `json:"started"` // the token of the run that the owner had started, or AnyRun
}

// AnyRun is the RecoverRequest.StartedToken to use if it is unknown which runs had started.
const AnyRun = "*"

// Poller is a remote worker that polls a front for the jobs of one task and domain.
type Poller struct {
	OwnerID  string // the prefix of its lease tokens
	WorkerID string // the name that the worker reports
	Address  string // its network address
	Task     string
	Domain   string
	JobsDone int64
}
