package ticket

import "github.com/google/uuid"

// ArchivedTicket is a finished ticket as history stores it: its record, and the raw bytes of
// the output and the message, which the record has only as text.
type ArchivedTicket struct {
	*Record
	Streams    [2]Output // indexed by Stream
	RawMessage []byte
}

// Change is an entry of the queue's outbox: the update that history must apply to one ticket.
type Change struct {
	ArchivedTicket // a nil Record means that history must delete the ticket
	ID             uuid.UUID
	Version        int64 // distinguishes this change from a later one of the same ticket
}
