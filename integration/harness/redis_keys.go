package harness

import (
	"regexp"
	"slices"
)

// format1FenceNames are the keys that make the scripts of storage format 1 fail.
const format1FenceNames = "meta|timers|runs|members|clusters|sources|schedules|outbox|tasks"

// metadataKeyPattern matches the keys that belong to no ticket. Their number is bounded per task and process.
var metadataKeyPattern = regexp.MustCompile(`^wh:\{default\}:(format|metadata|deadlines|catalog|nodes|fencingTokens|poolStatuses|source|sourceErrors|task|taskNames|taskSchedules|statistics|definitions|groupQueues|queueGroups|wakeup|dedup|bulk|publishers|blobStoreRoles|stoppedSources|` +
	format1FenceNames + `)(:|$)`)

// FilterTicketKeys returns the keys that must be deleted with their tickets. It modifies keys.
func FilterTicketKeys(keys []string) []string {
	return slices.DeleteFunc(keys, metadataKeyPattern.MatchString)
}
