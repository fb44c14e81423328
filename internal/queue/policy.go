package queue

import (
	"math"

	"workaholic/internal/worklist"
)

// taskPolicy is the stored part of a task definition that the scripts read. An omitted field is nil in Lua.
type taskPolicy struct {
	LeaseMillis         int64           `json:"lease"`
	LostRetryCount      int             `json:"lostRetries,omitzero"`
	RetryCount          int             `json:"retries,omitzero"`
	RetryDelayMillis    int64           `json:"delay,omitzero"`
	RetryLogic          string          `json:"logic,omitzero"`
	MaxRetryDelayMillis int64           `json:"maxDelay,omitzero"`
	TerminalExitCodes   []int           `json:"terminal,omitempty"`
	TimeoutMillis       int64           `json:"timeout,omitzero"`
	PollTimeoutMillis   int64           `json:"pollTimeout,omitzero"`
	ConcurrencyLimit    int             `json:"limit,omitzero"`
	RateLimit           int             `json:"rate,omitzero"`
	RateWindowMillis    int64           `json:"window,omitzero"`
	OnEnd               string          `json:"onEnd,omitzero"`
	OnError             string          `json:"onError,omitzero"`
	PartitionLimit      int             `json:"partitionLimit,omitzero"`
	OnConflict          string          `json:"onConflict,omitzero"`
	Prefetch            int             `json:"prefetch,omitzero"`
	IsWorkflow          bool            `json:"isWorkflow,omitzero"`
	IsDefault           map[string]bool `json:"isDefault,omitzero"` // by "onEnd" and "onError"
}

// newTaskPolicy omits the settings that have no effect, since every claim decodes the policy.
func newTaskPolicy(definition *worklist.Definition) taskPolicy {
	policy := taskPolicy{
		LeaseMillis:       secondsToMillis(definition.ResponseTimeoutSeconds),
		LostRetryCount:    definition.LostRetryCount,
		TimeoutMillis:     secondsToMillis(definition.TimeoutSeconds),
		PollTimeoutMillis: secondsToMillis(definition.PollTimeoutSeconds),
		ConcurrencyLimit:  definition.ConcurrentExecLimit,
		OnEnd:             definition.OnEnd,
		OnError:           definition.OnError,
		PartitionLimit:    definition.GetPartitionLimit(),
		OnConflict:        definition.GetConflictMode(),
		Prefetch:          definition.Prefetch,
	}
	if len(definition.DefaultSuccessors) > 0 {
		policy.IsDefault = map[string]bool{}
		for _, key := range definition.DefaultSuccessors {
			policy.IsDefault[key] = true
		}
	}
	if definition.IsWorkflow() {
		policy.IsWorkflow, policy.LeaseMillis = true, workflowLeaseMillis
	}
	if definition.RetryCount > 0 {
		policy.RetryCount = definition.RetryCount
		policy.RetryLogic = definition.RetryLogic
		policy.RetryDelayMillis = secondsToMillis(definition.RetryDelaySeconds)
		policy.MaxRetryDelayMillis = secondsToMillis(definition.MaxRetryDelaySeconds)
		policy.TerminalExitCodes = definition.TerminalExitCodes
	}
	if definition.RateLimitPerFrequency > 0 {
		policy.RateLimit = definition.RateLimitPerFrequency
		policy.RateWindowMillis = secondsToMillis(definition.RateLimitFrequencyInSeconds)
	}
	return policy
}

func secondsToMillis(seconds float64) int64 { return int64(math.Ceil(seconds * 1000)) }
