package worker

import (
	"io"

	"workaholic/internal/ticket"
)

const residentChunkBytes = 256 << 10

// writeStreamedLine copies res.streamedLine to the program's stdin until the pipe is full. It never blocks on the program.
func (res *resident) writeStreamedLine() {
	for res.streamedLine != nil && !res.process.HasPendingInput() {
		// The process retains the chunk until it is written.
		chunk, err := io.ReadAll(io.LimitReader(res.streamedLine, residentChunkBytes))
		if err != nil {
			if r := res.currentRun; r.abortCause == nil {
				r.abortCause = new(newFailure(ticket.ReasonSpawn, "cannot read the results of its dependencies: "+err.Error()))
			}
			return
		}
		if len(chunk) < residentChunkBytes {
			res.streamedLine = nil
		}
		res.process.WriteInput(chunk)
	}
}
