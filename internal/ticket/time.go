package ticket

import "time"

const timeLayout = "2006-01-02T15:04:05.000Z"

// Time is a timestamp from Redis's clock, in milliseconds since the Unix epoch.
type Time int64

// Time returns t as a time.Time in UTC.
func (t Time) Time() time.Time { return time.UnixMilli(int64(t)).UTC() }

// String formats t as RFC 3339 in UTC, with milliseconds.
func (t Time) String() string { return t.Time().Format(timeLayout) }

// MarshalText formats t as String does.
func (t Time) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText parses an RFC 3339 timestamp.
func (t *Time) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(time.RFC3339, string(text))
	*t = Time(parsed.UnixMilli())
	return err
}
