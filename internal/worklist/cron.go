package worklist

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

const (
	maxSearchYears   = 9 // leap days can be eight years apart
	minEveryInterval = 100 * time.Millisecond
	// DowOrDom with StepWildcard is the rule of crontab(5): either day field may match, unless one starts with "*".
	cronParseOptions = cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor |
		cron.DowOrDom | cron.StepWildcard | cron.LenientSteps | cron.DomL
	// abbreviationLength is the length of the month and weekday names that the library accepts.
	abbreviationLength = 3
)

// cronField describes one field of a cron expression.
type cronField struct {
	name        string
	validValues string  // for error messages
	maxStep     int     // the number of distinct values
	valueNames  wordSet // unabbreviated, in lower case
}

var cronFields = [...]cronField{
	{name: "minute", validValues: "0 to 59", maxStep: 60},
	{name: "hour", validValues: "0 to 23", maxStep: 24},
	{name: "day of month", validValues: "1 to 31, or L", maxStep: 31},
	{
		name: "month", validValues: "1 to 12, or names", maxStep: 12,
		valueNames: "january february march april may june july august september october november december",
	},
	{
		name: "weekday", validValues: "0 to 7, or names", maxStep: 7,
		valueNames: "sunday monday tuesday wednesday thursday friday saturday",
	},
}

// parseCron parses five fields, or a descriptor such as @daily. Its errors name the invalid field and its value.
func parseCron(expression string) (cron.Schedule, error) {
	if strings.Contains(expression, "TZ=") {
		return nil, errors.New("the time zone belongs in timezone")
	}
	fields := strings.Fields(expression)
	if len(fields) > 0 && strings.HasPrefix(fields[0], "@") {
		return parseDescriptor(fields)
	}
	if len(fields) != len(cronFields) {
		return nil, fmt.Errorf("expected exactly %d fields, found %d in %q", len(cronFields), len(fields), expression)
	}
	for index, field := range cronFields {
		if err := field.validateSteps(fields[index]); err != nil {
			return nil, err
		}
		abbreviated := field.abbreviateNames(fields[index])
		// The library's errors do not identify the field, so each is parsed among wildcards first.
		isolatedFields := slices.Repeat([]string{"*"}, len(cronFields))
		isolatedFields[index] = abbreviated
		if _, err := parseFields(isolatedFields); err != nil {
			return nil, fmt.Errorf("invalid %s %q: its values are %s", field.name, fields[index], field.validValues)
		}
		fields[index] = abbreviated
	}
	return parseFields(fields)
}

func parseDescriptor(fields []string) (cron.Schedule, error) {
	schedule, err := parseFields(fields)
	switch {
	case err == nil:
		return schedule, nil
	case fields[0] == "@reboot":
		return nil, errors.New("@reboot is not supported, because a schedule belongs to no single host")
	case fields[0] == "@every":
		return nil, fmt.Errorf("invalid interval %q: must be a duration of at least %v", strings.Join(fields[1:], " "), minEveryInterval)
	default:
		return nil, fmt.Errorf("unknown descriptor %q", strings.Join(fields, " "))
	}
}

func parseFields(fields []string) (cron.Schedule, error) {
	return cron.MustNewParser(cronParseOptions).
		WithMinEveryInterval(minEveryInterval).
		WithMaxSearchYears(maxSearchYears).
		Parse(strings.Join(fields, " "))
}

// validateSteps rejects a step above maxStep in text. The minute */90 would run every 60 minutes, not every 90.
func (f cronField) validateSteps(text string) error {
	for element := range strings.SplitSeq(text, ",") {
		_, stepText, hasStep := strings.Cut(element, "/")
		if step, err := strconv.Atoi(stepText); hasStep && (err != nil || step < 1 || step > f.maxStep) {
			return fmt.Errorf("invalid %s %q: a step must be from 1 to %d, and a longer interval needs @every", f.name, text, f.maxStep)
		}
	}
	return nil
}

// abbreviateNames replaces each month or weekday name in text, such as "Friday" or "thurs", with its first three letters.
func (f cronField) abbreviateNames(text string) string {
	if f.valueNames == "" {
		return text
	}
	text = strings.ToLower(text)
	for name := range strings.FieldsSeq(string(f.valueNames)) {
		for length := len(name); length > abbreviationLength; length-- {
			text = strings.ReplaceAll(text, name[:length], name[:abbreviationLength])
		}
	}
	return text
}
