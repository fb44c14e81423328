package queue

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"slices"

	"github.com/google/uuid"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// stderrTailBytes is STDERR_TAIL_BYTES in lua/lib/output.lua.
const stderrTailBytes = 2048

// storedResult is the part of a result that Redis has: the reply of read_result.lua.
type storedResult struct {
	version     string
	isStopping  bool
	leaseMillis int64
	outputLimit int64
	streams     [2]ticket.Output
	message     []byte
}

// hasLargeResult reports whether report shows that its run's result belongs in the blob store.
func hasLargeResult(report *protocol.Report) bool {
	return len(report.Message) > ticket.MaxInlineBytes || slices.ContainsFunc(report.Output, func(chunk protocol.Chunk) bool {
		return min(max(chunk.Offset, 0)+int64(len(chunk.Bytes)), int64(report.OutputLimit)) > ticket.MaxInlineBytes
	})
}

// moveReportedResult moves a large result to the blob store, and returns the report that then ends the run.
// If the store fails, it extends the lease and returns the error, unless the run must end without delay.
func (q *Queue) moveReportedResult(ctx context.Context, report *protocol.Report) (*protocol.Report, error) {
	stored, needsMove, err := q.readResult(ctx, report.Ticket, report.Token, report.Disposition)
	if err != nil || !needsMove {
		return report, err
	}
	stopExtending := q.startHolding(report.Run, stored.leaseMillis)
	isMoved, err := q.moveResult(ctx, stored, report)
	stopExtending()
	switch {
	case isMoved:
		remainder := *report
		remainder.Output, remainder.Message = nil, nil
		return &remainder, nil
	case err == nil || stored.isStopping || report.IsAborted():
		return report, nil
	default:
		_, _ = q.holdRun(ctx, report.Run)
		return nil, err
	}
}

// moveFinishedResult moves the result of a finished ticket from Redis to the blob store.
func (q *Queue) moveFinishedResult(ctx context.Context, id uuid.UUID) error {
	stored, needsMove, err := q.readResult(ctx, id, "", "")
	if err != nil || !needsMove {
		return err
	}
	_, err = q.moveResult(ctx, stored, &protocol.Report{Ticket: id})
	return err
}

func (q *Queue) readResult(ctx context.Context, id uuid.UUID, token string, disposition protocol.Disposition) (storedResult, bool, error) {
	reply, err := q.runScript(ctx, "read_result", id[:], token, string(disposition))
	reader := newReplyReader(reply)
	return storedResult{
		version:     reader.readString(),
		isStopping:  reader.readBool(),
		leaseMillis: reader.readInt64(),
		outputLimit: reader.readInt64(),
		streams:     [2]ticket.Output{parseOutput(reader.readArray()), parseOutput(reader.readArray())},
		message:     reader.readBytes(),
	}, reply != nil, err
}

// moveResult writes stored and the additions of report to one blob, which replaces the result in Redis.
// It returns false if that result has changed meanwhile.
func (q *Queue) moveResult(ctx context.Context, stored storedResult, report *protocol.Report) (isMoved bool, err error) {
	if stored.outputLimit == 0 {
		stored.outputLimit = int64(report.OutputLimit)
	}
	if len(report.Message) > 0 {
		stored.message = report.Message
	}
	stdout := mergeChunks(stored.streams[ticket.Stdout], ticket.Stdout, report.Output, stored.outputLimit)
	stderr := mergeChunks(stored.streams[ticket.Stderr], ticket.Stderr, report.Output, stored.outputLimit)
	layout := protocol.ResultLayout{
		OutputLimit: stored.outputLimit, StdoutBytes: stdout.EndOffset(), StderrBytes: stderr.EndOffset(), MessageBytes: int64(len(stored.message)),
	}
	return q.attachResult(ctx, report.Ticket, stored.version, layout, &net.Buffers{stdout.Head, stdout.Tail, stderr.Head, stderr.Tail, stored.message})
}

// HasBlobStore reports whether StoreResult can succeed.
func (q *Queue) HasBlobStore() bool { return q.blobs != nil }

// StoreResult makes content, which has layout, the complete result of run. It extends the lease meanwhile, and can be repeated.
// It returns apierror.NotFound if the lease has ended, and io.EOF if content is too short.
func (q *Queue) StoreResult(ctx context.Context, run protocol.Run, layout protocol.ResultLayout, content io.Reader) error {
	leaseMillis, err := q.holdRun(ctx, run)
	if leaseMillis == 0 {
		return cmp.Or(err, errStaleRun)
	}
	defer q.startHolding(run, leaseMillis)()
	_, err = q.attachResult(ctx, run.Ticket, run.Token, layout, content)
	return err
}

// attachResult writes content to a blob, and runs attach_result.lua. It returns false if version is outdated.
func (q *Queue) attachResult(ctx context.Context, id uuid.UUID, version string, layout protocol.ResultLayout, content io.Reader) (bool, error) {
	upload, err := q.CreateUpload(ctx)
	if err != nil {
		return false, err
	}
	defer upload.Close()
	tailBytes := min(layout.StderrBytes, stderrTailBytes)
	if layout.StderrBytes > layout.OutputLimit { // the tail must not span the dropped bytes
		tailBytes = min(tailBytes, layout.OutputLimit-layout.OutputLimit/2)
	}
	var stderrTail bytes.Buffer
	_, err = io.CopyN(upload, content, layout.GetOutputSize()-tailBytes)
	if err == nil {
		_, err = io.CopyN(upload, io.TeeReader(content, &stderrTail), tailBytes)
	}
	if err == nil {
		_, err = io.CopyN(upload, content, layout.MessageBytes)
	}
	if err == nil {
		err = upload.Commit()
	}
	if err != nil {
		return false, err
	}
	reply, err := q.runScript(ctx, "attach_result", id[:], version, upload.BlobID, layout.OutputLimit,
		layout.StdoutBytes, layout.StderrBytes, layout.MessageBytes, stderrTail.Bytes())
	if replyString(reply) == replyUploadExpired {
		return false, errUploadExpired
	}
	return replyString(reply) == replyDone, err
}

// mergeChunks returns stored with the chunks of stream added, truncated to outputLimit as lua/lib/output.lua does.
func mergeChunks(stored ticket.Output, stream ticket.Stream, chunks []protocol.Chunk, outputLimit int64) ticket.Output {
	segments := []protocol.Chunk{{Bytes: stored.Head}, {Offset: stored.TailOffset, Bytes: stored.Tail}}
	size := stored.EndOffset()
	for _, chunk := range chunks {
		if chunk.Stream != stream {
			continue
		}
		if chunk.Offset == protocol.AppendOffset {
			chunk.Offset = size
		}
		size = max(size, chunk.Offset+int64(len(chunk.Bytes)))
		segments = append(segments, chunk)
	}
	headSize := min(size, outputLimit/2)
	tailOffset := max(headSize, size-(outputLimit-outputLimit/2))
	return ticket.Output{Head: copySegments(segments, 0, headSize), TailOffset: tailOffset, Tail: copySegments(segments, tailOffset, size)}
}

// copySegments returns the bytes of segments from offset to endOffset.
func copySegments(segments []protocol.Chunk, offset, endOffset int64) []byte {
	content := make([]byte, endOffset-offset)
	for _, segment := range segments {
		start := max(offset, segment.Offset)
		if start < min(endOffset, segment.Offset+int64(len(segment.Bytes))) {
			copy(content[start-offset:], segment.Bytes[start-segment.Offset:])
		}
	}
	return content
}
