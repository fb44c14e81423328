package worklist

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScheduleNextReturnsMatchingTimes(t *testing.T) {
	// Paris skips 02:00–03:00 on 2026-03-29 and repeats it on 2026-10-25, both at 01:00 UTC. The times here are UTC, in 2026.
	for name, testCase := range map[string]struct{ cron, zone, after, expectedTimes string }{
		"time zone applies":               {"0 3 * * *", "Europe/Paris", "01-01T00:00", "01-01T02:00 01-02T02:00"},
		"day of month or of week":         {"0 0 13 * fri", "", "01-08T00:00", "01-09T00:00 01-13T00:00 01-16T00:00"},
		"a descriptor":                    {"@daily", "Asia/Tokyo", "01-01T00:00", "01-01T15:00"},
		"@every is aligned to the epoch":  {"@every 10m", "", "01-01T00:07", "01-01T00:10 01-01T00:20"},
		"a repeated hour runs once":       {"30 2 * * *", "Europe/Paris", "10-24T12:00", "10-25T00:30 10-26T01:30"},
		"start within a repeated hour":    {"30 2 * * *", "Europe/Paris", "10-25T01:10", "10-26T01:30"},
		"hourly in a repeated hour":       {"30 * * * *", "Europe/Paris", "10-25T00:00", "10-25T00:30 10-25T01:30 10-25T02:30"},
		"a skipped hour runs late":        {"15,30 2 * * *", "Europe/Paris", "03-28T12:00", "03-29T01:00 03-30T00:15"},
		"hourly over a skipped hour":      {"30 * * * *", "Europe/Paris", "03-29T00:00", "03-29T00:30 03-29T01:30"},
		"hourly after a skipped midnight": {"0 * 24 4 *", "Africa/Cairo", "04-01T00:00", "04-23T22:00 04-23T23:00"},
		"day step and weekday":            {"0 0 */2 * 1", "", "01-01T00:00", "01-05T00:00 01-19T00:00 02-09T00:00"},
		"day and weekday step":            {"0 0 13 * */5", "", "01-01T00:00", "02-13T00:00 03-13T00:00 09-13T00:00"},
		"a step of 60 minutes":            {"*/60 * * * *", "", "01-01T00:00", "01-01T01:00 01-01T02:00"},
		"a step of 24 hours":              {"0 */24 * * *", "", "01-01T00:00", "01-02T00:00 01-03T00:00"},
		"unabbreviated names":             {"0 0 * July,sept Wednesday-thurs", "", "07-29T00:00", "07-30T00:00 09-02T00:00"},
		"last day of the month":           {"0 0 L * *", "", "01-01T00:00", "01-31T00:00 02-28T00:00"},
		"last day or weekday":             {"0 0 L * friday", "", "01-29T00:00", "01-30T00:00 01-31T00:00 02-06T00:00"},
		"a skipped midnight":              {"@daily", "America/Santiago", "09-05T12:00", "09-06T04:00 09-07T03:00"},
	} {
		const layout = "2006-01-02T15:04"
		runTime, err := time.Parse(layout, "2026-"+testCase.after)
		require.NoError(t, err)
		for expected := range strings.FieldsSeq(testCase.expectedTimes) {
			runTime, err = Schedule{Cron: testCase.cron, Timezone: testCase.zone}.Next(runTime)
			require.NoError(t, err, name)
			assert.Equal(t, "2026-"+expected, runTime.Format(layout), name)
		}
	}
}

func TestScheduleNextNamesInvalidField(t *testing.T) {
	for expression, expected := range map[string]string{
		"@reboot":         "@reboot is not supported",
		"@often":          `unknown descriptor "@often"`,
		"@every 1d":       `invalid interval "1d"`,
		"*/90 * * * *":    `invalid minute "*/90": a step must be from 1 to 60`,
		"0 1,*/25 * * *":  `invalid hour "1,*/25": a step must be from 1 to 24`,
		"0 24 * * *":      `invalid hour "24": its values are 0 to 23`,
		"0 0 * * Freitag": `invalid weekday "Freitag"`,
		"0 0 0 * * *":     "expected exactly 5 fields, found 6",
	} {
		_, err := Schedule{Cron: expression}.Next(time.Now())
		assert.ErrorContains(t, err, expected)
	}
}

func FuzzScheduleNextReturnsLaterTime(f *testing.F) {
	for _, expression := range []string{"* * * * *", "0 0 29 2 *", "@every 1.5s", "30 2 * * 0", "@manual"} {
		f.Add(expression, int32(1792890000))
	}
	f.Fuzz(func(t *testing.T, expression string, seconds int32) {
		after := time.Unix(int64(seconds), 1)
		if next, err := (Schedule{Cron: expression, Timezone: "Australia/Lord_Howe"}).Next(after); err == nil {
			assert.True(t, next.After(after))
		}
	})
}
