package ticket

// Details is what Redis has of a ticket beyond its Record. History keeps none of it.
type Details struct {
	Input        InputExcerpt
	Dependencies Relatives
	Dependents   Relatives
}

// InputExcerpt is the start of a submitted input. It is empty for an onEnd or onError job, whose input is a record.
type InputExcerpt struct {
	Bytes        []byte
	TotalBytes   int64
	IsUnreadable bool // the blob store did not return Bytes
}

// Relatives is the first dependencies or dependents of a ticket.
type Relatives struct {
	Items   []Relative
	HasMore bool
}

// Relative is a dependency or a dependent.
type Relative struct {
	Name string // under which the ticket knows its dependency; may be empty
	// Record has Ticket, Status, TaskName, Reason, IsStep and ParentTask, or only Ticket if that is no longer in Redis.
	Record *Record
}
