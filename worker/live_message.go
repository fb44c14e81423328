package worker

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"

	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

// liveMessage is the state of a running job's message file.
type liveMessage struct {
	path    string  // "" if the task has no message file
	ownerID *uint32 // see run.getRequiredOwnerID
	stored  []byte  // the content that the queue has acknowledged; nil if there is none, or it is unknown
}

// readChange returns the content of the file if it is valid JSON and differs from m.stored, and otherwise nil.
func (m *liveMessage) readChange() []byte {
	content, _ := readMessageFile(m.path, m.ownerID) // attachMessage reports an error that lasts until the job ends
	if bytes.Equal(content, m.stored) || !jsontext.Value(content).IsValid() {
		return nil
	}
	return content
}

// sendRenewal calls Queue.Renew with progress and any change of the file, and updates m.stored.
func (m *liveMessage) sendRenewal(queue Queue, progress protocol.Progress) (ticket.Reason, error) {
	// The lease must be renewed during a shutdown too, so nothing cancels the calls.
	ctx := context.Background()
	progress.LiveMessage = m.readChange()
	stopReason, err := queue.Renew(ctx, progress)
	messageErr := err
	if errors.Is(err, apierror.RedisFull) && len(progress.Output) > 0 { // held output must delay neither the message nor a cancel
		progress.Output = nil
		stopReason, messageErr = queue.Renew(ctx, progress)
	}
	if progress.LiveMessage != nil {
		m.stored = nil
		if messageErr == nil {
			m.stored = progress.LiveMessage
		}
	}
	return stopReason, err
}
