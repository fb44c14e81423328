package worklist

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"workaholic/internal/suggest"
)

// The values of Policy.RetryLogic, which selects how the delay grows between retries.
const (
	RetryFixed              = "FIXED"
	RetryLinearBackoff      = "LINEAR_BACKOFF"
	RetryExponentialBackoff = "EXPONENTIAL_BACKOFF"
)

const (
	maxPolicyCount       = 1_000_000
	maxExitCode          = 255
	minLeaseSeconds      = 0.1
	minRateWindowSeconds = 0.001
)

// MaxOutputLimit is the maximum of Policy.OutputLimit, in bytes.
const MaxOutputLimit = 256 << 20

// DefaultOutputLimit is the default of Policy.OutputLimit: the bytes that are stored of each output stream.
const DefaultOutputLimit = 1 << 20

// Policy configures how the queue handles a task's tickets. A limit of 0 means no limit, except for OutputLimit.
type Policy struct {
	RetryCount                  int        `json:"retryCount"`
	RetryDelaySeconds           float64    `json:"retryDelaySeconds"`
	RetryLogic                  string     `json:"retryLogic"`
	MaxRetryDelaySeconds        float64    `json:"maxRetryDelaySeconds"`
	TerminalExitCodes           []int      `json:"terminalExitCodes"`
	LostRetryCount              int        `json:"lostRetryCount"`
	ResponseTimeoutSeconds      float64    `json:"responseTimeoutSeconds"`
	TimeoutSeconds              float64    `json:"timeoutSeconds"`
	PollTimeoutSeconds          float64    `json:"pollTimeoutSeconds"`
	ConcurrentExecLimit         int        `json:"concurrentExecLimit"`
	RateLimitPerFrequency       int        `json:"rateLimitPerFrequency"`
	RateLimitFrequencyInSeconds float64    `json:"rateLimitFrequencyInSeconds"`
	OutputLimit                 int        `json:"outputLimit"`
	OnEnd                       string     `json:"onEnd,omitzero"`
	OnError                     string     `json:"onError,omitzero"`
	Priority                    int        `json:"priority,omitzero"`
	Partition                   *Partition `json:"partition,omitzero"`
	Prefetch                    int        `json:"prefetch,omitzero"` // 0 means 1
}

func newDefaultPolicy() Policy {
	return Policy{
		RetryDelaySeconds:           1,
		RetryLogic:                  RetryFixed,
		LostRetryCount:              2,
		ResponseTimeoutSeconds:      30,
		RateLimitFrequencyInSeconds: 1,
		OutputLimit:                 DefaultOutputLimit,
	}
}

func (v *validator) normalizePolicy(policy *Policy) {
	v.validateCount("retryCount", policy.RetryCount, maxPolicyCount)
	v.validateCount("lostRetryCount", policy.LostRetryCount, maxPolicyCount)
	v.validateCount("concurrentExecLimit", policy.ConcurrentExecLimit, maxPolicyCount)
	v.validateCount("rateLimitPerFrequency", policy.RateLimitPerFrequency, maxPolicyCount)
	v.validateCount("outputLimit", policy.OutputLimit, MaxOutputLimit)
	v.parseDuration("retryDelaySeconds", policy.RetryDelaySeconds, time.Second)
	v.parseDuration("maxRetryDelaySeconds", policy.MaxRetryDelaySeconds, time.Second)
	v.parseDuration("timeoutSeconds", policy.TimeoutSeconds, time.Second)
	v.parseDuration("pollTimeoutSeconds", policy.PollTimeoutSeconds, time.Second)
	v.validateInterval("responseTimeoutSeconds", policy.ResponseTimeoutSeconds, minLeaseSeconds)
	v.validateInterval("rateLimitFrequencyInSeconds", policy.RateLimitFrequencyInSeconds, minRateWindowSeconds)

	validRetryLogics := []string{RetryFixed, RetryLinearBackoff, RetryExponentialBackoff}
	policy.RetryLogic = strings.ToUpper(policy.RetryLogic)
	if !slices.Contains(validRetryLogics, policy.RetryLogic) {
		v.fail("retryLogic", "unknown value %q; %s", policy.RetryLogic, suggest.FormatSuggestion(policy.RetryLogic, validRetryLogics))
	}
	for i, code := range policy.TerminalExitCodes {
		if code < 1 || code > maxExitCode {
			v.fail("terminalExitCodes."+strconv.Itoa(i), "must be an exit code from 1 to %d", maxExitCode)
		}
	}
	if policy.TerminalExitCodes == nil {
		policy.TerminalExitCodes = []int{}
	}
}
