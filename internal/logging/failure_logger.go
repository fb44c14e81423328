package logging

import "log/slog"

// FailureLogger logs the first failure of a repeated operation and its recovery, but not the failures in between.
// It is not safe for concurrent use.
type FailureLogger struct {
	// Operation is a verb phrase that completes "cannot …", such as "send the heartbeat".
	Operation string
	// ClassifyError, if set, returns the class of an error. A failure is also logged if its class differs from the previous one.
	ClassifyError func(error) string

	failing    bool
	errorClass string
}

// Record records the result of one attempt, and reports whether the attempt failed.
func (l *FailureLogger) Record(err error) bool {
	previousClass := l.errorClass
	if err != nil && l.ClassifyError != nil {
		l.errorClass = l.ClassifyError(err)
	}
	switch {
	case err != nil && (!l.failing || l.errorClass != previousClass):
		slog.Warn("cannot "+l.Operation+"; retrying", "error", err)
	case err == nil && l.failing:
		slog.Info("can " + l.Operation + " again")
	}
	l.failing = err != nil
	return l.failing
}
