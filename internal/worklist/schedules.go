package worklist

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"
	"time"

	"workaholic/internal/configfile"
)

// maxSchedules bounds the jobs that one task's schedules can enqueue at once.
const maxSchedules = 100

// Schedules are the schedules of a task. In JSON, a single one is an object and not a list.
type Schedules []Schedule

// MarshalJSON implements json.Marshaler.
func (s Schedules) MarshalJSON() ([]byte, error) {
	if len(s) == 1 {
		return json.Marshal(s[0])
	}
	return json.Marshal([]Schedule(s))
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (s *Schedules) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	return configfile.DecodeOneOrMany(decoder, (*[]Schedule)(s))
}

// Advance returns the indexes of the schedules that have a run from dueAt to now, and the first run of any after now.
// However many runs a schedule has missed, it is listed once. For the zero dueAt, none is listed.
func (s Schedules) Advance(dueAt, now time.Time) (dueIndexes []int, nextRunAt time.Time, err error) {
	for index, schedule := range s {
		next, err := schedule.Next(now)
		if err != nil {
			return nil, time.Time{}, err
		}
		if index == 0 || next.Before(nextRunAt) {
			nextRunAt = next
		}
		if dueAt.IsZero() {
			continue
		}
		if first, err := schedule.Next(dueAt.Add(-time.Millisecond)); err == nil && !first.After(now) {
			dueIndexes = append(dueIndexes, index)
		}
	}
	return dueIndexes, nextRunAt, nil
}

// formatScheduleKey returns the path of a schedule within its task.
func (v *validator) formatScheduleKey(index int) string {
	if v.taskNode.Lookup("schedule").IsObject() {
		return "schedule"
	}
	return "schedule." + strconv.Itoa(index)
}

func (v *validator) normalizeSchedules(definition *Definition) {
	if len(definition.Schedule) > maxSchedules {
		v.fail("schedule", "has %d entries, but may have at most %d", len(definition.Schedule), maxSchedules)
	}
	if len(definition.Schedule) == 0 {
		definition.Schedule = nil
	}
	for index := range definition.Schedule {
		v.normalizeSchedule(v.formatScheduleKey(index), &definition.Schedule[index], definition)
	}
}

func (v *validator) normalizeSchedule(key string, s *Schedule, definition *Definition) {
	s.Timezone = cmp.Or(s.Timezone, "UTC")
	if s.Argument == nil {
		s.Argument = []string{}
	}
	if _, err := s.loadLocation(); err != nil {
		v.fail(key+".timezone", `%v; write a name such as "Europe/Paris"`, err)
	}
	if _, err := s.Next(time.Now()); err != nil {
		v.fail(key+".cron", `%v; write minute, hour, day, month and weekday, as in "0 3 * * *", or "@daily", or "@every 90s" in s, m or h`, err)
	}
	v.validateNoNUL(key+".argument", s.Argument...)
	if err := definition.ValidateArguments(s.Argument); err != nil {
		v.fail(key+".argument", "%v; make it match the task's arguments", err)
	}
}
