package queue

import (
	"github.com/google/uuid"

	"workaholic/internal/ticket"
)

const (
	noExitCode      = -1 // as the scripts store it
	microsPerSecond = 1e6
)

// storedRecord is a record with the values from which its WaitingFor is derived.
type storedRecord struct {
	*ticket.Record
	waitReason  string // ticket.WaitingForDelay or ticket.WaitingForRetry until dueAt, and then empty
	dueAt       ticket.Time
	blockReason string // the result of getBlockReason in lua/lib/tasks.lua

	unfinishedDependency uuid.UUID
	needsCurrentWorker   bool
}

// parseRecord parses the result of buildSummary or buildRecord in lua/lib/record.lua.
func parseRecord(reader *replyReader) storedRecord {
	record := &ticket.Record{
		Ticket:   reader.readUUID(),
		Sequence: reader.readInt64(),
		Status:   parseStatusCode(reader.readString()),
		TaskName: reader.readString(),
		Domain:   ticket.ZeroToNil(reader.readString()),
	}
	request := ticket.PackedRequest(reader.readBytes()).Unpack()
	record.Argument = request.Arguments
	record.Version = ticket.ZeroToNil(request.Version)
	record.CreatedAt = ticket.Time(reader.readInt64())
	stored := storedRecord{Record: record, waitReason: reader.readString(), dueAt: ticket.Time(reader.readInt64())}
	record.CPUSeconds = ticket.ZeroToNil(float64(reader.readInt64()) / microsPerSecond)
	record.StdoutBytes = reader.readInt64()
	record.StderrBytes = reader.readInt64()
	streamCapacity := reader.readInt64()
	record.Truncated = max(record.StdoutBytes, record.StderrBytes) > streamCapacity
	currentAttempt := reader.readArray()
	record.Attempt = parseAttempt(currentAttempt)
	record.TerminatedChildren = currentAttempt.readInt()
	record.Priority = currentAttempt.readInt()
	record.Partition = ticket.ZeroToNil(currentAttempt.readString())
	record.SupersededBy = ticket.ZeroToNil(currentAttempt.readUUID())
	record.Parent = ticket.ZeroToNil(currentAttempt.readUUID())
	record.ParentTask = currentAttempt.readString()
	record.IsStep = currentAttempt.readBool()
	stored.unfinishedDependency = currentAttempt.readUUID()
	record.Labels = ticket.ParseLabels(splitLines(currentAttempt.readString()))
	record.IdempotencyKey = ticket.ZeroToNil(ticket.GetUserKey(currentAttempt.readString()))
	record.MaxRSSBytes = ticket.ZeroToNil(currentAttempt.readInt64())
	record.IsStopping = currentAttempt.readString() != "" && record.Status == ticket.Assigned
	stored.needsCurrentWorker = currentAttempt.readBool()

	pastAttempts := reader.readArray()
	for pastAttempts.hasNext() {
		past := pastAttempts.readArray()
		record.Attempts = append(record.Attempts, ticket.PastAttempt{Attempt: parseAttempt(past.readArray()), Stderr: past.readString()})
	}

	if reader.hasNext() { // a summary ends before this
		for _, stream := range []ticket.Stream{ticket.Stdout, ticket.Stderr} {
			output := parseOutput(reader.readArray())
			record.SetOutput(stream, output, countTruncatedBytes(output, streamCapacity))
			record.Truncated = record.Truncated || output.TruncatedBytes(0) > 0
		}
		record.Message = ticket.MessageJSON(reader.readBytes())
		record.Files = parseManifest(reader.readBytes())
		record.Steps = parseSteps(reader.readArray())
	}
	return stored
}

// countTruncatedBytes returns the number of bytes that a stream's capacity dropped directly before output.Tail.
// It is 0 for the excerpt in a successor's input if that begins within the stored tail.
func countTruncatedBytes(output ticket.Output, capacity int64) int64 {
	if tailCapacity := capacity - capacity/2; int64(len(output.Tail)) < tailCapacity {
		return 0
	}
	return max(output.EndOffset()-capacity, 0)
}

// parseRecordWithBlockReason parses the result of attachBlockReason in lua/lib/inspection.lua.
func parseRecordWithBlockReason(reader *replyReader) storedRecord {
	stored := parseRecord(reader.readArray())
	stored.blockReason = reader.readString()
	return stored
}

// parseAttempt parses the result of buildAttempt in lua/lib/record.lua.
func parseAttempt(reader *replyReader) ticket.Attempt {
	attempt := ticket.Attempt{
		Number:     reader.readInt(),
		Worker:     ticket.ZeroToNil(reader.readString()),
		StartedAt:  ticket.ZeroToNil(ticket.Time(reader.readInt64())),
		FinishedAt: ticket.ZeroToNil(ticket.Time(reader.readInt64())),
		Reason:     ticket.ZeroToNil(ticket.Reason(reader.readString())),
		Error:      ticket.ZeroToNil(reader.readString()),
	}
	attempt.ExitCode = reader.readExitCode()
	attempt.Signal = ticket.ZeroToNil(reader.readString())
	return attempt
}

// parseOutput parses the result of readStream in lua/lib/output.lua.
func parseOutput(reader *replyReader) ticket.Output {
	return ticket.Output{
		Head: reader.readBytes(), TailOffset: reader.readInt64(), Tail: reader.readBytes(),
		TruncationCause: ticket.TruncationCause(reader.readString()),
	}
}
