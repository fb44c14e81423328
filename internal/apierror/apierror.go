// Package apierror defines the errors that the API returns: a code for programs and a message for users.
package apierror

import "fmt"

// Code identifies a class of API error. It implements error so that it can be the target of errors.Is.
type Code string

// The error codes, as they appear in API responses.
const (
	BadRequest         Code = "bad_request"
	BadArguments       Code = "bad_arguments"
	Unauthorized       Code = "unauthorized"
	Forbidden          Code = "forbidden"
	UnknownTask        Code = "unknown_task"
	UnknownTicket      Code = "unknown_ticket"
	NotFound           Code = "not_found"
	Conflict           Code = "conflict"
	TooLarge           Code = "too_large"
	RedisUnavailable   Code = "redis_unavailable"
	RedisFull          Code = "redis_full"
	HistoryUnavailable Code = "history_unavailable"
	StorageUnavailable Code = "storage_unavailable"
	NotReady           Code = "not_ready"
	Internal           Code = "internal"
)

func (c Code) Error() string { return string(c) }

// Error is an error that may be shown to an API client. Message states the cause and the remedy.
type Error struct {
	Code    Code
	Message string
}

// New returns an *Error with the given code and a message formatted as by fmt.Sprintf.
func New(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns e.Code, so that errors.Is(err, code) matches.
func (e *Error) Unwrap() error { return e.Code }

// NewUnknownTask returns the error for a task that does not exist or that the principal may not access.
// The two cases are deliberately indistinguishable.
func NewUnknownTask(name string) error {
	return New(UnknownTask, "no worklist has a task %.200q; check the name, or add it to worklist.json", name)
}

// NewUnknownTicket returns the error for a ticket that does not exist or that the principal may not access.
// The two cases are deliberately indistinguishable.
func NewUnknownTicket() error {
	return New(UnknownTicket, "there is no such ticket; it may have expired or been deleted")
}
