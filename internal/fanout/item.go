package fanout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"workaholic/internal/api"
	"workaholic/internal/client"
	"workaholic/internal/ticket"
)

const placeholder = "{}"

// Item is one line of the input, with the result of its job.
type Item struct {
	Number int64 // from 1
	Text   string
	Ticket uuid.UUID

	Err       error          // why the item has no result
	Record    *ticket.Record // nil if Err is set
	HasOutput bool           // whether Record retains its stdout, stderr, message, attempts and files

	key           string // the idempotency key, without generation
	generation    int    // the number of the item's tickets that failed in earlier runs
	outcome       api.SubmitOutcome
	submittedAt   time.Time
	lastStatus    ticket.Status // "" before the first poll
	bufferedBytes int64
}

func (item *Item) isFinished() bool { return item.Err != nil || item.Record != nil }

func (item *Item) countSlots() int64 { return int64(1 + len(item.Text)/slotBytes) }

// DescribeItem returns the position and the quoted text of item, for a message.
func (o *Options) DescribeItem(item *Item) string {
	unit := "line"
	if o.IsNULSeparated {
		unit = "item"
	}
	return fmt.Sprintf("%s %d %.1024q", unit, item.Number, item.Text)
}

// buildJob returns the job of item.
func (o *Options) buildJob(item *Item) client.Job {
	job := o.Template
	job.IdempotencyKey = fmt.Sprintf("%s:%d", item.key, item.generation)
	job.Arguments = slices.Clone(job.Arguments)
	hasPlaceholder := false
	for index, argument := range job.Arguments {
		hasPlaceholder = hasPlaceholder || strings.Contains(argument, placeholder)
		job.Arguments[index] = strings.ReplaceAll(argument, placeholder, item.Text)
	}
	if !hasPlaceholder {
		job.Arguments = append(job.Arguments, item.Text)
	}
	return job
}

// NewMissingTicketError returns the error of an item whose ticket id no longer exists.
func NewMissingTicketError(id uuid.UUID) error {
	return fmt.Errorf("its ticket %s was deleted or has expired, so its result is unknown", id)
}
