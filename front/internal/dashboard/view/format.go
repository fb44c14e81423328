package view

import (
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"workaholic/internal/ticket"
)

var templateFuncs = template.FuncMap{
	"formatCount":      humanize.Comma,
	"formatSize":       formatSize,
	"formatTime":       func(t ticket.Time) string { return t.Time().Format("2006-01-02 15:04:05 UTC") },
	"formatTimestamps": formatTimestamps,
	"shortenID":        func(id fmt.Stringer) string { return id.String()[:8] },
	"capitalize":       capitalize,
	"formatArguments":  formatArguments,
	"getStatusLabel":   getStatusLabel,
	"buildURL":         buildURL,
	"sanitizeOutput":   sanitizeOutput,
}

// Clock formats times relative to Now, which is Redis's time, as every other timestamp is.
type Clock struct{ Now ticket.Time }

// FormatAge returns the time since timestamp, such as "5 min ago".
func (c Clock) FormatAge(timestamp ticket.Time) string {
	const day = 24 * time.Hour
	switch age := c.Now.Time().Sub(timestamp.Time()); {
	case age < 5*time.Second:
		return "just now"
	case age < time.Minute:
		return fmt.Sprintf("%d s ago", age/time.Second)
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", age/time.Minute)
	case age < 2*day:
		return fmt.Sprintf("%d h ago", age/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", age/day)
	}
}

// FormatRunTime returns the duration of attempt, up to Now if it is running, or "" if it has not started.
func (c Clock) FormatRunTime(attempt ticket.Attempt) string {
	if attempt.StartedAt == nil {
		return ""
	}
	end := c.Now
	if attempt.FinishedAt != nil {
		end = *attempt.FinishedAt
	}
	return formatDuration(end.Time().Sub(attempt.StartedAt.Time()))
}

// formatDuration rounds d to at most two units. A negative d is shown as 0.
func formatDuration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(d, 0).Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	default:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
}

func formatSize(byteCount int64) string { return humanize.IBytes(uint64(byteCount)) }

func capitalize(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}

// formatArguments joins arguments for a table row, truncated to 200 characters.
func formatArguments(arguments []string) string {
	const maxArguments = 100
	return fmt.Sprintf("%.200s", strings.Join(arguments[:min(len(arguments), maxArguments)], " "))
}

// buildURL appends a query to path. pairs alternates names and values; empty values are omitted.
func buildURL(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// statusLabel is the CSS class and the display text of a ticket status.
type statusLabel struct{ Class, Text string }

var statusLabels = []statusLabel{{"queue", "Queued"}, {"assigned", "Running"}, {"end", "Ended"}, {"error", "Failed"}}

func getStatusLabel(record *ticket.Record) statusLabel {
	switch reason := ticket.NilToZero(record.Reason); {
	case record.IsStopping:
		return statusLabel{"stopping", "Stopping"}
	case record.Status == ticket.Errored && reason == ticket.ReasonCancelled:
		return statusLabel{"cancelled", "Cancelled"}
	case record.Status == ticket.Errored && reason == ticket.ReasonSuperseded:
		return statusLabel{"superseded", "Superseded"}
	case record.Status == ticket.Errored && reason == ticket.ReasonSkipped:
		return statusLabel{"skipped", "Skipped"}
	}
	for _, label := range statusLabels {
		if label.Class == string(record.Status) {
			return label
		}
	}
	return statusLabel{}
}
