package queue

import (
	"strings"

	"github.com/google/uuid"
)

// keyBuilder builds the names of the keys and channels that Go uses directly. lua/lib/keys.lua has
// a function of the same name for each, and documents their contents.
type keyBuilder struct {
	prefix string
}

func newKeyBuilder(environment string) keyBuilder {
	return keyBuilder{prefix: "wh:{" + environment + "}:"}
}

// ticketKey returns bytes, which redigo writes without a copy.
func (k keyBuilder) ticketKey(id uuid.UUID) []byte {
	key := make([]byte, 0, len(k.prefix)+len("@")+len(id))
	key = append(key, k.prefix...)
	key = append(key, '@')
	return append(key, id[:]...)
}

func (k keyBuilder) wakeupListKey(groupID string) string { return k.prefix + "wakeup:" + groupID }
func (k keyBuilder) statsKey(taskName string) string     { return k.prefix + "statistics:" + taskName }
func (k keyBuilder) taskNamesKey() string                { return k.prefix + "taskNames" }
func (k keyBuilder) sourcesKey() string                  { return k.prefix + "sourceErrors" }
func (k keyBuilder) catalogKey() string                  { return k.prefix + "catalog" }
func (k keyBuilder) outboxKey() string                   { return k.prefix + "historyOutbox" }
func (k keyBuilder) metadataKey() string                 { return k.prefix + "metadata" }
func (k keyBuilder) formatKey() string                   { return k.prefix + "format" }
func (k keyBuilder) nonexistentKey() string              { return k.prefix + "nothing" }

func (k keyBuilder) ticketChannel() string { return k.prefix + "ticket" }
func (k keyBuilder) timerChannel() string  { return k.prefix + "timer" }
func (k keyBuilder) outboxChannel() string { return k.prefix + "outbox" }

// parseWakeupListKey returns the group ID in a result of wakeupListKey.
func (k keyBuilder) parseWakeupListKey(key string) string {
	return strings.TrimPrefix(key, k.wakeupListKey(""))
}
