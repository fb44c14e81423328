package worker

import (
	"bytes"
	"fmt"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// outputBuffer retains the first limit/2 and the last limit/2 bytes of an output stream.
type outputBuffer struct {
	limit       int
	head        []byte
	tail        []byte // grows to twice its limit before it is trimmed, so each byte is moved at most once
	totalBytes  int64  // the length of the stream, including discarded bytes
	storedBytes int64  // the stream offset up to which the queue has acknowledged the output
}

func (b *outputBuffer) getHeadLimit() int { return b.limit / 2 }

func (b *outputBuffer) getTailLimit() int { return b.limit - b.getHeadLimit() }

func (b *outputBuffer) write(data []byte) {
	b.totalBytes += int64(len(data))
	headBytes := min(b.getHeadLimit()-len(b.head), len(data))
	b.head = append(b.head, data[:headBytes]...)
	b.tail = append(b.tail, data[headBytes:]...)

	tailLimit := b.getTailLimit()
	if len(b.tail) > 2*tailLimit {
		copy(b.tail, b.tail[len(b.tail)-tailLimit:])
		b.tail = b.tail[:tailLimit]
	}
}

// getRetained returns the retained output, which is valid until the next write.
func (b *outputBuffer) getRetained() ticket.Output {
	tail := b.tail[max(0, len(b.tail)-b.getTailLimit()):]
	return ticket.Output{Head: b.head, TailOffset: b.totalBytes - int64(len(tail)), Tail: tail}
}

// formatText returns the retained output, with a marker line in place of the discarded bytes.
func (b *outputBuffer) formatText() string {
	output, marker := b.getRetained(), ""
	if discardedBytes := output.TruncatedBytes(0); discardedBytes > 0 {
		marker = ticket.FormatMarker(fmt.Sprintf("%d bytes were cut here", discardedBytes), !bytes.HasSuffix(b.head, []byte("\n")))
	}
	return string(output.Head) + marker + string(output.Tail)
}

func (b *outputBuffer) hasUnsent() bool { return b.totalBytes > b.storedBytes }

// getUnsentChunks returns the retained output after storedBytes. Later writes do not modify the chunks.
func (b *outputBuffer) getUnsentChunks(stream ticket.Stream) []protocol.Chunk {
	var chunks []protocol.Chunk
	headEnd := int64(len(b.head))
	if b.storedBytes < headEnd {
		chunks = append(chunks, protocol.Chunk{Stream: stream, Offset: b.storedBytes, Bytes: b.head[b.storedBytes:]})
	}
	unsentBytes := b.totalBytes - max(b.storedBytes, headEnd)
	if unsentBytes > 0 {
		length := min(unsentBytes, int64(b.getTailLimit()))
		data := bytes.Clone(b.tail[len(b.tail)-int(length):])
		chunks = append(chunks, protocol.Chunk{Stream: stream, Offset: b.totalBytes - length, Bytes: data})
	}
	return chunks
}

// appendSizeChunk appends an empty chunk at the end of a large stream that was sent whole.
// It tells the queue that the result belongs in the blob store.
func (b *outputBuffer) appendSizeChunk(chunks []protocol.Chunk, stream ticket.Stream) []protocol.Chunk {
	if b.hasUnsent() || b.totalBytes <= ticket.MaxInlineBytes {
		return chunks
	}
	return append(chunks, protocol.Chunk{Stream: stream, Offset: b.totalBytes})
}
