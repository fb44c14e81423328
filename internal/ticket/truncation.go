package ticket

import "fmt"

// TruncationCause says why bytes of a stream were dropped. lua/lib/output.lua and follow.lua in internal/queue use the same values.
type TruncationCause string

// The causes of truncation.
const (
	TruncatedByOutputLimit TruncationCause = ""
	TruncatedByFullRedis   TruncationCause = "redis_full" // its memory or its disk
	TruncatedByRetention   TruncationCause = "retention"  // of a followed ticket's earlier attempts
	TruncatedByDiscard     TruncationCause = "discarded"  // by a format 1 front during the migration
)

// Describe returns the clause that names the cause in a marker.
func (c TruncationCause) Describe() string {
	switch c {
	case TruncatedByFullRedis:
		return "Redis had no memory or disk space for them"
	case TruncatedByRetention:
		return "only 16 MiB of earlier attempts is retained"
	case TruncatedByDiscard:
		return "a request to retry or delete the ticket discarded them during the upgrade"
	default:
		return "see outputLimit"
	}
}

// Truncation describes the bytes that a stream lacks. The zero value means none.
type Truncation struct {
	ByteCount int64
	Cause     TruncationCause
}

// Describe returns the message of the marker that replaces the bytes.
func (t Truncation) Describe() string {
	return fmt.Sprintf("%d bytes were cut here; %s", t.ByteCount, t.Cause.Describe())
}

// Add counts the bytes of later too. If there are any, their cause replaces t.Cause.
func (t *Truncation) Add(later Truncation) {
	if later.ByteCount > 0 {
		t.ByteCount += later.ByteCount
		t.Cause = later.Cause
	}
}
