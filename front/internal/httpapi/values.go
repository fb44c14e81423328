package httpapi

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

// Each function here takes one value of a query, a header or a body. name identifies it in the error.

// ParseSeconds parses a number of seconds from 0 to maxValue, and rounds it up to milliseconds.
func ParseSeconds(name, text string, maxValue time.Duration) (time.Duration, error) {
	seconds, err := strconv.ParseFloat(text, 64)
	inRange := seconds >= 0 && seconds <= maxValue.Seconds() // false for NaN
	if err != nil || !inRange {
		return 0, NewBadRequest("%s must be a number of seconds from 0 to %.0f", name, maxValue.Seconds())
	}
	duration := time.Duration(seconds * float64(time.Second))
	return (duration + time.Millisecond - 1).Truncate(time.Millisecond), nil
}

// ParseInt parses an integer from minValue to maxValue.
func ParseInt(name, text string, minValue, maxValue int) (int, error) {
	value, err := strconv.Atoi(text)
	if err != nil || value < minValue || value > maxValue {
		return 0, NewBadRequest("%s must be a whole number from %d to %d, not %.40q", name, minValue, maxValue, text)
	}
	return value, nil
}

// ParseBool parses a boolean as JSON, forms and queries spell it. An empty text is false.
func ParseBool(name, text string) (bool, error) {
	switch text {
	case "true", "True", "1", "on", "yes":
		return true, nil
	case "false", "False", "0", "off", "no", "":
		return false, nil
	}
	return false, NewBadRequest("%s must be true or false", name)
}

// ValidateIdentifier checks text that becomes part of a Redis key. It accepts an empty text.
func ValidateIdentifier(name, text string) error {
	if len(text) > api.MaxIdentifierBytes || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return NewBadRequest("%s must be text of at most %d bytes, with no control characters", name, api.MaxIdentifierBytes)
	}
	return nil
}

// timeLayouts are RFC 3339 and its variants with the offsets of ISO 8601, as strftime, `date` and
// PostgreSQL print them. Each also accepts fractional seconds.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07",
	"2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 Z0700",
}

// ParseTime parses a time with its zone. The result is never 0, which means unset.
func ParseTime(name, text string) (ticket.Time, error) {
	for _, layout := range timeLayouts {
		if parsed, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			return ticket.Time(max(parsed.UnixMilli(), 1)), nil
		}
	}
	return 0, NewBadRequest("%s is %.50q: it must be an RFC 3339 time with its zone, such as 2030-01-31T09:00:00Z", name, text)
}
