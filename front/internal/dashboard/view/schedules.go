package view

import (
	"fmt"
	"time"

	"workaholic/internal/ticket"
)

// Schedules is the page that lists the tasks that have a schedule.
type Schedules struct {
	Clock
	List TaskList
}

func (Schedules) getLayout() layout {
	return layout{Template: "schedules", Title: "Schedules", Section: "schedules", RefreshSeconds: 2}
}

// FormatTimeUntil returns the time until timestamp, such as "in 3 h 20 min", or "now" if it is less than a second.
func (s Schedules) FormatTimeUntil(timestamp ticket.Time) string {
	const day = 24 * time.Hour
	switch remaining := timestamp.Time().Sub(s.Now.Time()); {
	case remaining < time.Second:
		return "now"
	case remaining < time.Minute:
		return fmt.Sprintf("in %d s", remaining/time.Second)
	case remaining < 2*day:
		return "in " + formatDuration(remaining)
	default:
		return fmt.Sprintf("in %d days", remaining/day)
	}
}

// NewRecord returns the data of the template "badge" for run.
func (Schedules) NewRecord(run ticket.LastRun) *ticket.Record {
	return &ticket.Record{Status: run.Status, Reason: &run.Reason}
}
