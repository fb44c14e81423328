package boss

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"

	"workaholic/internal/aof"
	"workaholic/internal/config"
)

// maxDataValidations bounds the attempts of ValidatePrivateRedisData.
const maxDataValidations = 5

// ValidatePrivateRedisData returns the NUL tails that the next start of the private Redis trims, or
// the error that stops it. It changes nothing, and may run beside the server.
func ValidatePrivateRedisData(c *config.Config) (tails []aof.NULTail, err error) {
	dataDirectory := filepath.Join(c.StateDir, redisDirectory)
	// A running server replaces its files in a rewrite, so only an error that repeats is real.
	for range maxDataValidations {
		previousErr := err
		tails, err = validateRedisData(dataDirectory)
		if err == nil || (previousErr != nil && err.Error() == previousErr.Error()) {
			break
		}
	}
	if len(tails) > 0 && IsPrivateRedisRunning(c) {
		return nil, nil // a write in progress, whose value has NUL bytes
	}
	return tails, err
}

// prepareRedisData trims the NUL tails in dataDirectory, whose lock the caller holds. It changes
// nothing if a file is corrupt.
func prepareRedisData(dataDirectory string) error {
	tails, err := validateRedisData(dataDirectory)
	if err != nil {
		return err
	}
	for _, tail := range tails {
		if err := tail.Trim(); err != nil {
			return fmt.Errorf("cannot trim the NUL bytes at the end of the private Redis's data: %w", err)
		}
		slog.Warn("trimmed NUL bytes from the end of the append-only file", "path", tail.Path, "offset", tail.Offset, "byte_count", tail.ByteCount)
	}
	return nil
}

// validateRedisData adds the recovery steps to the error of aof.Validate.
func validateRedisData(dataDirectory string) ([]aof.NULTail, error) {
	tails, err := aof.Validate(dataDirectory)
	if err == nil {
		return tails, nil
	}
	corruption, isCorrupt := errors.AsType[*aof.CorruptionError](err)
	if !isCorrupt {
		return nil, fmt.Errorf("cannot read the private Redis's data: %w", err)
	}
	steps := describeRecoverySteps(dataDirectory)
	if corruption.IsTruncatable {
		steps += fmt.Sprintf("; or copy it, then discard every change from that offset on with: truncate -s %d %q", corruption.ValidSize, corruption.Path)
	}
	return nil, fmt.Errorf("the private Redis's data is corrupt: %w. %s", err, steps)
}

func describeRecoverySteps(dataDirectory string) string {
	return fmt.Sprintf("To recover, stop workaholic and restore %s from a backup; or move that directory away to start with no tickets", dataDirectory)
}

// describeLastLogLine returns the last line of the server's log. It adds the recovery steps if
// the server rejected a well-formed command in its data, such as one with an unknown name.
func (r *privateRedis) describeLastLogLine() string {
	line := string(readLastLine(r.logPath))
	if strings.Contains(line, "reading the append only file") {
		return line + ". " + describeRecoverySteps(filepath.Dir(r.lockPath))
	}
	return line
}
