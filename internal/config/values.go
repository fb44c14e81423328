package config

import (
	"cmp"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"workaholic/internal/configfile"
	"workaholic/internal/suggest"
)

// Each parse method in this file validates and converts the value of one key.
// It records an invalid value with loader.fail, and its result is then meaningless.

const (
	day           = 24 * time.Hour
	maxDuration   = 10 * 365 * day
	maxNameLength = 64
	minSizeBytes  = 1 << 20

	// placeholderPrefix starts the example secrets in the starter files.
	placeholderPrefix  = "<insert"
	placeholderMessage = "is still a placeholder; write the real value, or remove the key"
)

var (
	namePattern     = compileLazily(`^\w[\w.-]*$`)
	hostNamePattern = compileLazily(`^[\w.-]+$`)
)

// compileLazily returns a function that compiles pattern on its first call.
func compileLazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// parseName accepts a name that is safe in Redis keys and file names.
func (l *loader) parseName(key, value string) string {
	if len(value) > maxNameLength || !namePattern().MatchString(value) {
		l.fail(key, "must be 1 to %d letters, digits, _, . or -, and not start with . or -", maxNameLength)
	}
	return value
}

// parsePath resolves value against the directory of the config file.
func (l *loader) parsePath(key, value string) string {
	if value == "" {
		l.fail(key, "is empty; give a path, or remove the key")
	}
	return configfile.ResolvePath(l.directory, value)
}

// parseEnum returns the member of allowed that equals value, ignoring case and surrounding whitespace.
func (l *loader) parseEnum(key, value string, allowed ...string) string {
	value = strings.ToLower(strings.TrimSpace(value))
	if !slices.Contains(allowed, value) {
		l.fail(key, "unknown value %q; %s", value, suggest.FormatSuggestion(value, allowed))
	}
	return value
}

// parseDuration converts value, which is a multiple of unit.
func (l *loader) parseDuration(key string, value float64, unit time.Duration) time.Duration {
	maxValue := int64(maxDuration / unit)
	if value < 0 || value > float64(maxValue) {
		l.fail(key, "must be from 0 to %d (ten years)", maxValue)
	}
	return time.Duration(value * float64(unit))
}

func (l *loader) parsePort(key string, value int) int {
	if value < 1 || value > math.MaxUint16 {
		l.fail(key, "must be a port from 1 to %d", math.MaxUint16)
	}
	return value
}

// parseSecret rejects a placeholder.
func (l *loader) parseSecret(key, value string) string {
	if isPlaceholder(value) {
		l.fail(key, placeholderMessage)
	}
	return value
}

func isPlaceholder(secret string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(secret)), placeholderPrefix)
}

// parseHost accepts a host name, an IP address or "". It rejects a URL, whose password a dial error would print.
func (l *loader) parseHost(key, value string) string {
	host := strings.Trim(l.parseSecret(key, value), "[] ")
	if host != "" && !isValidHost(host) {
		l.fail(key, "must be only a host name or an IP address; give the port and the password in their own keys")
	}
	return host
}

func isValidHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || hostNamePattern().MatchString(host)
}

// parseSize returns a size in bytes, or 0 for "".
func (l *loader) parseSize(key, value string) int64 {
	if size, isValid := configfile.ParseSize(cmp.Or(value, "0")); isValid && (size == 0 || size >= minSizeBytes) {
		return size
	}
	l.fail(key, `must be a size of at least 1 MiB, in bytes or as in "512mb"`)
	return 0
}
