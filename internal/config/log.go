package config

import "log/slog"

// Log configures logging.
type Log struct {
	Level  slog.Level
	Format string // "text" or "json"
}

func (l *loader) buildLog() Log {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}
	levelName := l.parseEnum("log.level", l.settings.Log.Level, "debug", "info", "warn", "error")
	return Log{
		Level:  levels[levelName],
		Format: l.parseEnum("log.format", l.settings.Log.Format, "text", "json"),
	}
}
