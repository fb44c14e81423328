package worklist

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"workaholic/internal/configfile"
)

const (
	maxNameBytes = 200
	maxSeconds   = 10 * 365 * 24 * 60 * 60
)

// validator validates one task. It records only the first error, so that checks need no error handling of their own.
// Its validate methods only check, its parse methods also return a converted value, and its normalize methods
// also apply defaults and canonical forms in place.
type validator struct {
	taskNode configfile.Node
	err      error
}

// keyError is an error of a task's validation.
type keyError struct {
	error
	path string   // the dotted path of the rejected value
	keys []string // the top-level key of path, then that of a value with which it conflicts
}

// fail records an error at key, a dotted path within the task, unless one is already recorded.
func (v *validator) fail(key, format string, args ...any) { v.failConflict(key, "", format, args...) }

// failConflict is fail for a key that cannot be combined with otherKey.
func (v *validator) failConflict(key, otherKey, format string, args ...any) {
	if v.err == nil {
		path := strings.Split(key, ".")
		keys := []string{path[0]}
		if otherRoot, _, _ := strings.Cut(otherKey, "."); otherRoot != "" {
			keys = append(keys, otherRoot)
		}
		v.err = &keyError{v.taskNode.Lookup(path...).Errorf(format, args...), key, keys}
	}
}

func validateTaskName(name string, node configfile.Node) error {
	if !isValidName(name) {
		return node.Errorf("a task's name must be 1 to %d bytes with no control character; rename it", maxNameBytes)
	}
	return nil
}

func (v *validator) validateOptionalName(key, name string) {
	if name != "" && !isValidName(name) {
		v.fail(key, "must be at most %d bytes with no control character", maxNameBytes)
	}
}

func isValidName(name string) bool {
	return name != "" && len(name) <= maxNameBytes && !strings.ContainsFunc(name, unicode.IsControl)
}

func (v *validator) validateNoNUL(key string, values ...string) {
	if slices.ContainsFunc(values, containsNUL) {
		v.fail(key, "contains a NUL byte, which cannot be passed to a program; remove it")
	}
}

func containsNUL(text string) bool {
	return strings.IndexByte(text, 0) >= 0
}

func (v *validator) validateCount(key string, count, maxCount int) {
	if count < 0 || count > maxCount {
		v.fail(key, "must be from 0 to %d", maxCount)
	}
}

// validateInterval validates a number of seconds that cannot be 0.
func (v *validator) validateInterval(key string, seconds, minSeconds float64) {
	if seconds < minSeconds || seconds > maxSeconds {
		v.fail(key, "must be from %v to %d seconds (ten years)", minSeconds, maxSeconds)
	}
}

// parseDuration converts value, which is a multiple of unit and may be 0.
func (v *validator) parseDuration(key string, value float64, unit time.Duration) time.Duration {
	duration := time.Duration(value * float64(unit))
	// The queue stores milliseconds, so a shorter duration would be truncated to 0, which means no limit.
	minValue := float64(time.Millisecond) / float64(unit)
	maxValue := int64(maxSeconds * time.Second / unit)
	if (value != 0 && duration < time.Millisecond) || value > float64(maxValue) {
		v.fail(key, "must be 0, or from %v to %d (ten years)", minValue, maxValue)
	}
	return duration
}
