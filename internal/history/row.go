package history

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"workaholic/internal/ticket"
)

// row is a finished ticket in the table's types. A field named xRaw holds the original bytes of x,
// and is nil unless x had to be sanitized.
type row struct {
	ticket       [16]byte
	sequence     int64
	task         string
	status       string
	arguments    []string
	argumentsRaw [][]byte
	domain       *string
	version      *string
	reason       *string
	error        *string
	errorRaw     []byte
	exitCode     *int
	signal       *string
	worker       *string
	attempt      int
	attempts     []byte // JSON
	attemptsRaw  []byte
	createdAt    time.Time
	startedAt    *time.Time
	finishedAt   time.Time
	cpuSeconds   *float64 // nil if it was not measured, or 0 in a row written under schema 1
	message      []byte   // JSON
	messageRaw   []byte
	files        []byte // JSON
	stdout       storedStream
	stderr       storedStream

	terminatedChildren int
	maxRSSBytes        *int64

	priority     int
	partition    *string
	supersededBy *[16]byte

	labels         []byte // JSON
	idempotencyKey *string
	parent         *[16]byte
	parentTask     *string
	isStep         bool
	steps          []byte // JSON
	stepsRaw       []byte
}

// storedStream holds the columns of stdout or stderr.
type storedStream struct {
	text        string // the retained head and tail, sanitized, with the truncation marker between them
	raw         []byte // the retained bytes, if text differs from them
	totalBytes  int64  // the number of bytes that the job wrote
	truncatedAt *int64 // the length of the head, or nil if the output is complete
}

func newRow(archived ticket.ArchivedTicket) *row {
	r := &row{
		ticket:     archived.Ticket,
		sequence:   archived.Sequence,
		task:       sanitizeText(archived.TaskName),
		status:     string(archived.Status),
		arguments:  []string{}, // the column is NOT NULL
		domain:     sanitizeNullableText(archived.Domain),
		version:    sanitizeNullableText(archived.Version),
		reason:     sanitizeNullableText((*string)(archived.Reason)),
		error:      sanitizeNullableText(archived.Error),
		errorRaw:   getRawBytes(ticket.NilToZero(archived.Error)),
		exitCode:   archived.ExitCode,
		signal:     sanitizeNullableText(archived.Signal),
		worker:     sanitizeNullableText(archived.Worker),
		attempt:    archived.Number,
		createdAt:  archived.CreatedAt.Time(),
		finishedAt: ticket.NilToZero(archived.FinishedAt).Time(),
		cpuSeconds: archived.CPUSeconds,
		stdout:     newStoredStream(archived.Streams[ticket.Stdout]),
		stderr:     newStoredStream(archived.Streams[ticket.Stderr]),

		terminatedChildren: archived.TerminatedChildren,
		maxRSSBytes:        archived.MaxRSSBytes,

		priority:     archived.Priority,
		partition:    sanitizeNullableText(archived.Partition),
		supersededBy: (*[16]byte)(archived.SupersededBy),

		idempotencyKey: sanitizeNullableText(archived.IdempotencyKey),
		parent:         (*[16]byte)(archived.Parent),
		parentTask:     ticket.ZeroToNil(sanitizeText(archived.ParentTask)),
		isStep:         archived.IsStep,
	}
	if archived.StartedAt != nil {
		r.startedAt = new(archived.StartedAt.Time())
	}

	for _, argument := range archived.Argument {
		r.arguments = append(r.arguments, sanitizeText(argument))
	}
	if !slices.Equal(r.arguments, archived.Argument) {
		for _, argument := range archived.Argument {
			r.argumentsRaw = append(r.argumentsRaw, []byte(argument))
		}
	}

	r.attempts, r.attemptsRaw = encodeCollection(archived.Attempts, len(archived.Attempts))
	r.steps, r.stepsRaw = encodeCollection(archived.Steps, len(archived.Steps))
	r.files, _ = encodeCollection(archived.Files, len(archived.Files))
	r.labels, _ = encodeCollection(archived.Labels, len(archived.Labels))

	message := ticket.MessageJSON(archived.RawMessage)
	r.message = sanitizeJSON(message)
	if !bytes.Equal(r.message, message) || !utf8.Valid(archived.RawMessage) {
		r.messageRaw = archived.RawMessage
	}
	return r
}

// encodeCollection returns a list or map as sanitized JSON, and as raw JSON if that differs. Both are nil if length is 0.
func encodeCollection(collection any, length int) (sanitized, raw []byte) {
	if length == 0 {
		return nil, nil
	}
	raw, _ = json.Marshal(collection, ticket.AllowInvalidUTF8) // cannot fail for a record's field types
	if sanitized = sanitizeJSON(raw); bytes.Equal(sanitized, raw) {
		return sanitized, nil
	}
	return sanitized, raw
}

// decodeCollection is the inverse of encodeCollection.
func (r *row) decodeCollection(columnName string, sanitized, raw []byte, collection any) error {
	if sanitized == nil {
		return nil
	}
	if err := json.Unmarshal([]byte(restoreText(string(sanitized), raw)), collection); err != nil {
		return fmt.Errorf("cannot read the %s of %s: %w", columnName, uuid.UUID(r.ticket), err)
	}
	return nil
}

// decodeRecord converts the summary columns to a record, which has no output and no message.
func (r *row) decodeRecord() (*ticket.Record, error) {
	record := &ticket.Record{
		Ticket:      r.ticket,
		Sequence:    r.sequence,
		TaskName:    r.task,
		Status:      ticket.Status(r.status),
		Argument:    r.arguments,
		Domain:      r.domain,
		Version:     r.version,
		CreatedAt:   ticket.Time(r.createdAt.UnixMilli()),
		CPUSeconds:  ticket.ZeroToNil(ticket.NilToZero(r.cpuSeconds)),
		StdoutBytes: r.stdout.totalBytes,
		StderrBytes: r.stderr.totalBytes,
		Truncated:   r.stdout.truncatedAt != nil || r.stderr.truncatedAt != nil,
		Number:      r.attempt,
		Worker:      r.worker,
		Reason:      (*ticket.Reason)(r.reason),
		Error:       ticket.ZeroToNil(restoreText(ticket.NilToZero(r.error), r.errorRaw)),
		ExitCode:    r.exitCode,
		Signal:      r.signal,
		FinishedAt:  new(ticket.Time(r.finishedAt.UnixMilli())),

		TerminatedChildren: r.terminatedChildren,
		MaxRSSBytes:        r.maxRSSBytes,

		Priority:     r.priority,
		Partition:    r.partition,
		SupersededBy: (*uuid.UUID)(r.supersededBy),

		IdempotencyKey: r.idempotencyKey,
		Parent:         (*uuid.UUID)(r.parent),
		ParentTask:     ticket.NilToZero(r.parentTask),
		IsStep:         r.isStep,
		IsArchived:     true,
	}
	if r.startedAt != nil {
		record.StartedAt = new(ticket.Time(r.startedAt.UnixMilli()))
	}
	if r.argumentsRaw != nil {
		record.Argument = nil
		for _, argument := range r.argumentsRaw {
			record.Argument = append(record.Argument, string(argument))
		}
	}
	return record, errors.Join(
		r.decodeCollection("attempts", r.attempts, r.attemptsRaw, &record.Attempts),
		r.decodeCollection("steps", r.steps, r.stepsRaw, &record.Steps),
		r.decodeCollection("labels", r.labels, nil, &record.Labels),
	)
}

// decodeTicket converts all columns to a ticket with its output, message and files.
func (r *row) decodeTicket() (ticket.ArchivedTicket, error) {
	record, err := r.decodeRecord()
	if err != nil {
		return ticket.ArchivedTicket{}, err
	}
	record.Message = r.message
	if r.messageRaw != nil {
		record.Message = ticket.MessageJSON(r.messageRaw)
	}
	if err := r.decodeCollection("files", r.files, nil, &record.Files); err != nil {
		return ticket.ArchivedTicket{}, err
	}
	streams := [2]ticket.Output{r.stdout.decodeOutput(), r.stderr.decodeOutput()}
	for stream, output := range streams {
		record.SetOutput(ticket.Stream(stream), output, output.TruncatedBytes(0))
	}
	return ticket.ArchivedTicket{Record: record, Streams: streams}, nil
}

// estimateSummarySize returns the size in bytes of the summary columns that can be large.
func (r *row) estimateSummarySize() int {
	size := len(r.attempts) + len(r.steps) + len(ticket.NilToZero(r.error))
	for _, argument := range r.arguments {
		size += len(argument)
	}
	return size
}

func newStoredStream(output ticket.Output) storedStream {
	truncatedBytes := output.TruncatedBytes(0)
	text := output.FormatText(truncatedBytes)
	stream := storedStream{text: sanitizeText(text), raw: getRawBytes(text), totalBytes: output.EndOffset()}
	if truncatedBytes > 0 {
		stream.raw = []byte(output.Text())
		stream.truncatedAt = new(int64(len(output.Head)))
	}
	return stream
}

func (s storedStream) decodeOutput() ticket.Output {
	retained := []byte(restoreText(s.text, s.raw))
	if s.truncatedAt == nil {
		return ticket.Output{Head: retained, TailOffset: int64(len(retained))}
	}
	headLength := min(*s.truncatedAt, int64(len(retained))) // a user may have edited the row
	tail := retained[headLength:]
	output := ticket.Output{Head: retained[:headLength], TailOffset: s.totalBytes - int64(len(tail)), Tail: tail}
	// Only the marker records the cause. A full Redis keeps no head, so that marker begins the text.
	truncation := ticket.Truncation{ByteCount: output.TruncatedBytes(0), Cause: ticket.TruncatedByFullRedis}
	if headLength == 0 && strings.HasPrefix(s.text, ticket.FormatMarker(truncation.Describe(), false)) {
		output.TruncationCause = truncation.Cause
	}
	return output
}
