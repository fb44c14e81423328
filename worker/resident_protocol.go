package worker

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"unicode/utf8"

	"workaholic/internal/execfile"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

const (
	maxExitCode = 255
	ticketKey   = `"ticket"`
)

// residentRequest is the JSON line that a resident program reads from stdin for each job.
type residentRequest struct {
	Ticket      string         `json:"ticket"`
	Argument    []string       `json:"argument"`
	Input       jsontext.Value `json:"input"`
	InputBase64 []byte         `json:"inputBase64,omitzero"`
	Event       string         `json:"event,omitzero"`
}

// residentReply is the JSON object that a resident program writes at the end of a line of stdout.
// Its values stay raw, so that a reply with a value of the wrong type is still recognized as a reply.
type residentReply struct {
	Ticket   string         `json:"ticket"`
	Ready    jsontext.Value `json:"ready"`
	ExitCode jsontext.Value `json:"exitCode"`
	Stdout   jsontext.Value `json:"stdout"`
	Message  jsontext.Value `json:"message"`
	Argument jsontext.Value `json:"argument"` // present if the program echoes its request

	// The keys under which structured loggers write a record's level.
	Level     jsontext.Value `json:"level"`
	LevelName jsontext.Value `json:"levelname"`
	Severity  jsontext.Value `json:"severity"`
}

// isLogRecord reports whether the object has a log level and no exitCode.
func (r *residentReply) isLogRecord() bool {
	return r.ExitCode == nil && (r.Level != nil || r.LevelName != nil || r.Severity != nil)
}

// encodeRequestLine returns the residentRequest of a job, with a trailing newline.
func encodeRequestLine(ticketID string, request ticket.Request, input []byte) ([]byte, error) {
	for _, argument := range request.Arguments {
		if !utf8.ValidString(argument) {
			return nil, errors.New("an argument is not UTF-8, so it cannot be encoded as JSON; send it as inputBase64")
		}
	}
	message := residentRequest{Ticket: ticketID, Argument: request.Arguments, Event: request.Event}
	switch {
	case len(input) == 0:
		// Input is encoded as null.
	case request.InputIsJSON:
		message.Input = input
	case utf8.Valid(input):
		message.Input, _ = jsontext.AppendQuote(nil, input)
	default:
		message.InputBase64 = input
	}
	// Some line readers, including that of Node.js, split at an unescaped U+2028.
	line, err := json.Marshal(&message, jsontext.EscapeForJS(true), jsontext.AllowDuplicateNames(true), ticket.AllowInvalidUTF8)
	return append(line, '\n'), err
}

// findReply decodes the last JSON object in line, and returns it with the text that precedes it.
// The reply is nil if line does not contain marker or has no such object.
func findReply(line []byte, marker string) (reply *residentReply, prefix []byte) {
	if !bytes.Contains(line, []byte(marker)) {
		return nil, line
	}
	start := findLastObjectStart(line)
	if start < 0 {
		return nil, line
	}
	reply = &residentReply{}
	if err := json.Unmarshal(line[start:], reply, ticket.AllowInvalidUTF8, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, line
	}
	return reply, line[:start]
}

// findLastObjectStart returns the index of the brace that matches the last closing brace in line,
// or -1. It scans backwards, since the text before a reply may have unbalanced braces and quotes.
func findLastObjectStart(line []byte) int {
	depth := 0
	inString := false
	for i := bytes.LastIndexByte(line, '}'); i >= 0; i-- {
		switch c := line[i]; {
		case c == '"' && !isEscaped(line, i):
			inString = !inString
		case c == '}' && !inString:
			depth++
		case c == '{' && !inString:
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

// isEscaped reports whether an odd number of backslashes precedes line[index].
func isEscaped(line []byte, index int) bool {
	backslashCount := index - len(bytes.TrimRight(line[:index], `\`))
	return backslashCount%2 == 1
}

// decodeOutcome returns the job's outcome, and the text that the reply appends to the job's stdout.
func (r *residentReply) decodeOutcome() (outcome protocol.Outcome, stdout string) {
	var exitCode int
	if r.ExitCode != nil {
		err := json.Unmarshal(r.ExitCode, &exitCode)
		if err != nil || exitCode < 0 || exitCode > maxExitCode {
			message := fmt.Sprintf("its reply's exitCode is %.40s; make it an integer from 0 to %d", r.ExitCode, maxExitCode)
			return newFailure(ticket.ReasonFailed, message), ""
		}
	}
	if r.Stdout != nil {
		if err := json.Unmarshal(r.Stdout, &stdout, ticket.AllowInvalidUTF8); err != nil {
			return newFailure(ticket.ReasonFailed, "its reply's stdout is not a string; put other values in message"), ""
		}
	}
	if len(r.Message) > protocol.MaxMessageBytes {
		return newFailure(ticket.ReasonFailed, "its reply's message is over the limit of 1 MiB; send less, or print it"), stdout
	}
	outcome = buildOutcome(execfile.Result{ExitCode: exitCode}, nil)
	if r.Message.Kind() != jsontext.KindNull {
		outcome.Message = r.Message
	}
	return outcome, stdout
}
