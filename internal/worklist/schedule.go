package worklist

import (
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // a host without a time zone database must compute the same times

	cron "github.com/netresearch/go-cron"
)

// Schedule enqueues a task at the times of a cron expression.
type Schedule struct {
	Cron     string   `json:"cron"`
	Timezone string   `json:"timezone"`
	Argument []string `json:"argument"`
}

const allHoursMask = 1<<24 - 1 // one bit for each hour of the day

var errNoMatchingTime = errors.New("the expression matches no future time")

// Next returns the first scheduled time that is later than after. Every host computes the same times,
// because @every intervals are counted from the Unix epoch.
func (s Schedule) Next(after time.Time) (time.Time, error) {
	location, err := s.loadLocation()
	if err != nil {
		return time.Time{}, err
	}
	parsed, err := parseCron(s.Cron)
	if err != nil {
		return time.Time{}, err
	}
	var next time.Time
	switch parsed := parsed.(type) {
	case cron.ConstantDelaySchedule:
		next = after.Add(parsed.Delay - time.Duration(after.UnixNano())%parsed.Delay)
	case *cron.SpecSchedule:
		if parsed.Hour&allHoursMask == allHoursMask {
			next = parsed.Next(after.In(location))
		} else {
			next = findNextWallClockRun(parsed, after, location)
		}
	}
	if next.IsZero() {
		return next, errNoMatchingTime
	}
	return next.In(after.Location()), nil
}

func (s Schedule) loadLocation() (*time.Location, error) {
	location, err := time.LoadLocation(s.Timezone)
	if err != nil || location == time.Local { // "Local" may differ between hosts
		return nil, fmt.Errorf("unknown time zone %q", s.Timezone)
	}
	return location, nil
}

// findNextWallClockRun returns the next run of a schedule that runs once for each matching wall-clock time, even if a daylight
// saving transition repeats or skips that time. Wall-clock times are represented in UTC, which has no transitions.
func findNextWallClockRun(schedule *cron.SpecSchedule, after time.Time, location *time.Location) time.Time {
	wallTime := after.UTC().Add(getUTCOffset(after, location))
	for {
		wallTime = schedule.Next(wallTime)
		if wallTime.IsZero() {
			return wallTime
		}
		if instant := resolveWallTime(wallTime, location); instant.After(after) {
			return instant
		}
	}
}

// resolveWallTime returns the first instant at which the local time in location is wallTime,
// or the instant of the transition that skips wallTime.
func resolveWallTime(wallTime time.Time, location *time.Location) time.Time {
	const day = 24 * time.Hour
	offsetBefore := getUTCOffset(wallTime.Add(-day), location)
	offsetAfter := getUTCOffset(wallTime.Add(day), location)
	for _, offset := range []time.Duration{offsetBefore, offsetAfter} {
		if instant := wallTime.Add(-offset); getUTCOffset(instant, location) == offset {
			return instant
		}
	}
	transition, _ := wallTime.Add(-offsetBefore).In(location).ZoneBounds()
	return transition
}

func getUTCOffset(instant time.Time, location *time.Location) time.Duration {
	_, seconds := instant.In(location).Zone()
	return time.Duration(seconds) * time.Second
}
