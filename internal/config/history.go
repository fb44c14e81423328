package config

import (
	"strings"
	"time"
)

const maxRetentionDays = 36500

// History configures the PostgreSQL database that stores finished tickets. It is enabled if URL is set.
type History struct {
	URL       string        // may contain a password
	Retention time.Duration // 0 keeps rows indefinitely
}

func (l *loader) buildHistory() History {
	section := l.settings.History
	if section.PostgresURL == "" {
		return History{}
	}
	return History{
		URL:       l.parsePostgresURL("history.postgres_url", section.PostgresURL),
		Retention: l.parseRetentionDays("history.retention_days", section.RetentionDays),
	}
}

func (l *loader) parsePostgresURL(key, value string) string {
	scheme, afterScheme, _ := strings.Cut(value, "://")
	userInfo, afterUserInfo, hasUserInfo := strings.Cut(afterScheme, "@")
	switch {
	case strings.Contains(strings.ToLower(value), placeholderPrefix):
		l.fail(key, placeholderMessage)
	case scheme != "postgres" && scheme != "postgresql":
		l.fail(key, "must be a URL such as postgres://user:password@host:5432/database")
	case hasUserInfo && (strings.ContainsAny(userInfo, "/?#") || strings.Contains(afterUserInfo, "@")):
		// Part of the password would be parsed as the host or the database, which connection errors print.
		l.fail(key, "is ambiguous; percent-encode each @, /, ? and # in the user, the password and the parameters")
	}
	return value
}

func (l *loader) parseRetentionDays(key string, days float64) time.Duration {
	if days == unlimitedRetention {
		return 0
	}
	if days <= 0 || days > maxRetentionDays {
		l.fail(key, "must be above 0 and at most %d, or -1 to keep rows indefinitely", maxRetentionDays)
	}
	return max(time.Duration(days*float64(day)), time.Millisecond)
}
