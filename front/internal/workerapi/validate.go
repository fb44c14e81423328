package workerapi

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/config"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// The queue's scripts trust their arguments, and Redis does not roll back a failed script.
// So a request is validated completely before it reaches one.

const (
	maxSourceBytes = 8 << 10
	maxPools       = 1024 // of one boss
	maxGroups      = 1024 // of one pool or claim
	maxOffset      = 1 << 47
	maxCPUMicros   = 1 << 47
	maxRSSBytes    = 1 << 47
	maxTimeMillis  = 1 << 47
	maxExitCode    = 255

	maxTerminatedChildren = math.MaxInt32 // the range of its history column
)

// reportableReasons are the failure reasons that a worker can determine.
var reportableReasons = []ticket.Reason{
	ticket.ReasonExit, ticket.ReasonSignal, ticket.ReasonTimeout, ticket.ReasonSpawn, ticket.ReasonMaxBuffer,
	ticket.ReasonCancelled, ticket.ReasonLost, ticket.ReasonFailed, ticket.ReasonLimit,
}

func validateRequiredIdentifiers(name string, values ...string) error {
	for _, value := range values {
		if value == "" {
			return httpapi.NewBadRequest("%s is missing; add it", name)
		}
		if err := httpapi.ValidateIdentifier(name, value); err != nil {
			return err
		}
	}
	return nil
}

func validateSource(source string) error {
	if source == "" || len(source) > maxSourceBytes || strings.Contains(source, "\n") {
		return httpapi.NewBadRequest("source must be one line of at most %d bytes", maxSourceBytes)
	}
	return nil
}

func validateClaim(claim *protocol.ClaimRequest) error {
	if len(claim.Groups) > maxGroups {
		return httpapi.NewBadRequest("a claim has at most %d groups", maxGroups)
	}
	err := cmp.Or(validateRequiredIdentifiers("token", claim.Token), validateRequiredIdentifiers("worker", claim.Worker))
	for _, group := range claim.Groups {
		err = cmp.Or(err, httpapi.ValidateIdentifier("domain", group.Domain), validateRequiredIdentifiers("a task's name", group.Tasks...))
	}
	return err
}

func validateProgress(progress *protocol.Progress) error {
	if progress.OutputLimit < 0 || progress.OutputLimit > worklist.MaxOutputLimit {
		return httpapi.NewBadRequest("outputLimit must be from 0 to %d", worklist.MaxOutputLimit)
	}
	if len(progress.LiveMessage) > protocol.MaxMessageBytes {
		return httpapi.NewBadRequest("invalid liveMessage of %d bytes: must be at most 1 MiB", len(progress.LiveMessage))
	}
	for _, chunk := range progress.Output {
		hasValidStream := chunk.Stream == ticket.Stdout || chunk.Stream == ticket.Stderr
		hasValidOffset := chunk.Offset >= 0 && chunk.Offset <= maxOffset
		if !hasValidStream || !hasValidOffset || len(chunk.Bytes) > progress.OutputLimit {
			return httpapi.NewBadRequest("a chunk of output must have the stream 0 or 1, an offset, and no more bytes than outputLimit")
		}
	}
	return cmp.Or(validateTime("startedAt", progress.StartedAtMillis), validateRequiredIdentifiers("token", progress.Token))
}

func isValidLayout(layout protocol.ResultLayout) bool {
	return min(layout.OutputLimit, layout.StdoutBytes, layout.StderrBytes, layout.MessageBytes) >= 0 &&
		max(layout.StdoutBytes, layout.StderrBytes) <= maxOffset &&
		layout.OutputLimit <= worklist.MaxOutputLimit && layout.MessageBytes <= protocol.MaxMessageBytes
}

// validateTime checks only the range of millis. The queue clamps it to the period between the claim and now.
func validateTime(name string, millis int64) error {
	if millis < 0 || millis > maxTimeMillis {
		return httpapi.NewBadRequest("invalid %s %d: must be between 0 and %d, in milliseconds since the epoch", name, millis, maxTimeMillis)
	}
	return nil
}

func validateReport(report *protocol.Report) error {
	exitCode := ticket.NilToZero(report.ExitCode)
	switch report.Disposition {
	case protocol.Succeeded:
		if report.Reason != "" || report.ExitCode == nil || exitCode != 0 {
			return httpapi.NewBadRequest("a run that succeeded has the exit code 0 and no reason")
		}
	case protocol.Failed, protocol.Terminal, protocol.Lost, protocol.Interrupted:
		if !slices.Contains(reportableReasons, report.Reason) {
			return httpapi.NewBadRequest("a run that did not succeed needs one of the reasons %v", reportableReasons)
		}
	case protocol.Unstarted, protocol.Deferred:
	default:
		// "verdict" is the JSON name of Disposition.
		return httpapi.NewBadRequest("verdict must be succeeded, failed, terminal, lost, interrupted, unstarted or deferred")
	}
	hasValidExitCode := exitCode >= 0 && exitCode <= maxExitCode
	hasValidCPUTime := report.CPUMicros >= 0 && report.CPUMicros <= maxCPUMicros
	if !hasValidExitCode || !hasValidCPUTime || len(report.Message) > protocol.MaxMessageBytes {
		return httpapi.NewBadRequest("exitCode must be from 0 to 255, cpu not negative, and message at most 1 MiB")
	}
	if report.MaxRSSBytes < 0 || report.MaxRSSBytes > maxRSSBytes {
		return httpapi.NewBadRequest("invalid maxRssBytes %d: must be between 0 and %d", report.MaxRSSBytes, maxRSSBytes)
	}
	if count := report.TerminatedChildren; count < 0 || count > maxTerminatedChildren {
		return httpapi.NewBadRequest("invalid terminatedChildren %d: must be between 0 and %d", count, maxTerminatedChildren)
	}
	return cmp.Or(httpapi.ValidateIdentifier("signal", report.Signal), validateTime("finishedAt", report.FinishedAtMillis), validateProgress(&report.Progress))
}

func validateHeartbeat(heartbeat *protocol.Heartbeat) error {
	if !isWithinLimits(heartbeat) {
		return httpapi.NewBadRequest("a heartbeat needs deadAfter, and has at most %d pools of 0 to %d workers", maxPools, config.MaxWorkers)
	}
	return cmp.Or(validateRequiredIdentifiers("id", heartbeat.ID), validateRequiredIdentifiers("host", heartbeat.Host))
}

func isWithinLimits(heartbeat *protocol.Heartbeat) bool {
	if len(heartbeat.Pools) > maxPools || heartbeat.DeadAfterMillis <= 0 || heartbeat.DeadAfterMillis > api.MaxDelay.Milliseconds() {
		return false
	}
	for _, pool := range heartbeat.Pools {
		workerCount := max(pool.Max, len(pool.Running), len(pool.Stopping))
		if pool.Max < 0 || workerCount > config.MaxWorkers || len(pool.Groups) > maxGroups {
			return false
		}
	}
	if heartbeat.Cluster != nil {
		for _, maximum := range heartbeat.Cluster.Maximums {
			if maximum < 0 {
				return false
			}
		}
	}
	return true
}
