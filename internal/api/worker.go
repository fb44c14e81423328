package api

import (
	"time"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// The endpoints through which a thin boss and its workers call the queue, instead of Redis.
// A request or response that has no type in this file uses one from package protocol.
const (
	PathClaim     = "/api/worker/claim"
	PathRenew     = "/api/worker/renew"
	PathFinish    = "/api/worker/finish"
	PathInput     = "/api/worker/input"
	PathFiles     = "/api/worker/files"
	PathResult    = "/api/worker/result"
	PathPublish   = "/api/worker/publish"
	PathHeartbeat = "/api/worker/heartbeat"
	PathRecover   = "/api/worker/recover"

	PathDependencies = "/api/worker/dependencies"
)

// ClaimTimeout is the maximum time that a claim waits for a job. It is below the default timeouts of proxies.
const ClaimTimeout = 20 * time.Second

// ClaimResponse is the response of PathClaim. Job is nil if none became available.
type ClaimResponse struct {
	Job *protocol.Job `json:"job"`
}

// RenewResponse is the response of PathRenew. StopReason is empty if the run may continue.
type RenewResponse struct {
	StopReason ticket.Reason `json:"end"`
	// Superseded qualifies the StopReason cancelled. A released worker would ignore the reason superseded.
	Superseded bool `json:"superseded,omitzero"`
}

// FinishRequest is the body of PathFinish. If Next is set, the request also claims the next job.
type FinishRequest struct {
	Report protocol.Report `json:"report"`
	// MoreReports are those of further prefetched jobs of the same lease, in claim order.
	MoreReports []protocol.Report      `json:"moreReports,omitempty"`
	Next        *protocol.ClaimRequest `json:"next,omitzero"`
}

// DependenciesResponse is the response of PathDependencies. It is empty past the last dependency.
type DependenciesResponse struct {
	Dependencies []protocol.Dependency `json:"dependencies"`
}

// PublishResponse is the response of PathPublish. Known reports whether the queue has the source's tasks.
type PublishResponse struct {
	Known bool `json:"known"`
}
