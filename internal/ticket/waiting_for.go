package ticket

import (
	"fmt"

	"github.com/google/uuid"
)

// The values of WaitingFor.Code.
const (
	WaitingForDelay            = "delay"
	WaitingForRetry            = "retry"
	WaitingForResume           = "paused"
	WaitingForRateLimit        = "rate_limit"
	WaitingForConcurrencyLimit = "concurrency_limit"
	WaitingForPartitionLimit   = "partition_limit"
	WaitingForDiskSpace        = "disk_space"
	WaitingForDependency       = "dependency"
	WaitingForStorage          = "storage"
	WaitingForLiveWorker       = "no_worker"
	WaitingForFreeWorker       = "worker"
)

// WaitDetails are the values that the text of a WaitingFor can mention.
type WaitDetails struct {
	DueAt              Time
	Domain             string
	Dependency         uuid.UUID // one that is unfinished, or uuid.Nil if none can be named
	IsWorkflow         bool
	NeedsCurrentWorker bool // an outdated thin worker has returned the job
	RequiresReady      bool // the task has a resident program that must report that it is ready

	Runtime        string
	IsRemote       bool // the task's workers poll a front
	IsUnregistered bool // no published worklist has the task

	ConcurrencyLimit  int
	PartitionLimit    int
	RateLimit         int
	RateWindowSeconds float64

	DiskShortage string // the free and the required space on the disk of the private Redis
	DrainingHost string // the host of a stopping pool that has the task, if there is one
	IdleWorker   string // the ID of an idle worker whose pool serves the task, if there is one
}

// NewWaitingFor returns the WaitingFor with the given code, and its text for users.
func NewWaitingFor(code string, details WaitDetails) *WaitingFor {
	return &WaitingFor{Code: code, Text: formatWaitText(code, details)}
}

func formatWaitText(code string, details WaitDetails) string {
	switch code {
	case WaitingForDelay:
		return "it is delayed until " + details.DueAt.String()
	case WaitingForRetry:
		return "an attempt failed, and the next is due at " + details.DueAt.String()
	case WaitingForResume:
		return "its task is paused; resume it"
	case WaitingForRateLimit:
		return fmt.Sprintf("its task has reached rateLimitPerFrequency, which is %d in %g s", details.RateLimit, details.RateWindowSeconds)
	case WaitingForConcurrencyLimit:
		return fmt.Sprintf("its task has reached concurrentExecLimit, which is %d", details.ConcurrencyLimit)
	case WaitingForPartitionLimit:
		return fmt.Sprintf("its partition has reached partition.limit, which is %d", details.PartitionLimit)
	case WaitingForDiskSpace:
		return details.DiskShortage
	case WaitingForDependency:
		if details.Dependency == uuid.Nil {
			return "it is waiting for its dependencies"
		}
		return "its dependency " + details.Dependency.String() + " has not finished"
	case WaitingForStorage:
		return "a worker could not read its input from the blob store; its log has the cause, and the next try is due at " + details.DueAt.String()
	case WaitingForLiveWorker:
		return formatNoWorkerText(details)
	case WaitingForFreeWorker:
		if details.NeedsCurrentWorker {
			return "it is waiting for a free worker that supports dependencies; upgrade its task's thin workers"
		}
		if details.IsWorkflow {
			return "its steps are about to be queued"
		}
		if details.RequiresReady && details.IdleWorker != "" {
			return "it is waiting for a worker whose resident program is ready; the worker " + details.IdleWorker +
				" is idle, but its program is still starting or cannot start, and its log has the cause"
		}
		return "it is waiting for a free worker"
	default:
		return ""
	}
}

func formatNoWorkerText(details WaitDetails) string {
	text := "no live worker takes this task"
	if details.Domain != "" {
		text += " in the domain " + details.Domain
	}
	switch {
	case details.IsUnregistered:
		return "no published worklist has this task; add it to a worklist, or start a boss whose worklist has it"
	case details.DrainingHost != "":
		return "the boss on " + details.DrainingHost + " is draining the pool that has this task; " +
			"it starts once that boss has restarted, or another serves the task"
	case details.IsRemote:
		return text + "; start a remote worker that polls for it"
	case details.Runtime != "":
		return text + "; start a boss whose worklist has it, with a pool for the runtime " + details.Runtime
	default:
		return text + "; start one whose worklist and pool have it"
	}
}
