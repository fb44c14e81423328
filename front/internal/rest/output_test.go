package rest

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/internal/apierror"
	"workaholic/internal/queue"
)

func newSegment(from int64, head string, tailOffset int64, tail string) queue.OutputSegment {
	return queue.OutputSegment{From: from, Head: []byte(head), TailOffset: tailOffset, Tail: []byte(tail)}
}

// newTestReader returns a reader whose source yields segments and then returns finalErr.
func newTestReader(finalErr error, segments ...queue.OutputSegment) *outputReader {
	return newOutputReader(func() {}, func(visit segmentVisitor) error {
		for _, segment := range segments {
			if err := visit(segment); err != nil {
				return err
			}
		}
		return finalErr
	})
}

func TestOutputReaderMarksTruncationAndNewAttempts(t *testing.T) {
	secondAttempt := newSegment(0, "again", 5, "")
	secondAttempt.Attempt = 2
	secondAttempt.NewAttempt = true
	text, err := io.ReadAll(newTestReader(nil,
		newSegment(0, "", 0, ""), newSegment(0, "a\xff", 2, ""), newSegment(2, "c", 10, "d"), newSegment(11, "", 11, "\n"), secondAttempt))
	require.NoError(t, err)
	assert.Equal(t, "a\xffc\n[workaholic: 7 bytes were cut here; see outputLimit]\nd\n[workaholic: attempt 2 starts here]\nagain", string(text))
}

func TestOutputReaderReturnsEOFForDeletedTicketButNotForCancellation(t *testing.T) {
	_, err := io.ReadAll(newTestReader(apierror.NewUnknownTicket(), newSegment(0, "a", 1, "")))
	assert.NoError(t, err)
	_, err = io.ReadAll(newTestReader(context.Canceled, newSegment(0, "a", 1, "")))
	assert.ErrorIs(t, err, context.Canceled)
}

func TestOutputReaderCloseStopsSource(t *testing.T) {
	var cancelled, returned bool
	reader := newOutputReader(func() { cancelled = true }, func(visit segmentVisitor) (err error) {
		for err == nil {
			err = visit(queue.OutputSegment{})
		}
		returned = true
		return err
	})
	require.NoError(t, reader.bufferNextSegment())
	require.NoError(t, reader.Close())
	assert.True(t, cancelled)
	assert.True(t, returned)
}

func TestResumeAtOmitsBytesAlreadyRead(t *testing.T) {
	stored := newSegment(0, "abc", 10, "xyz")
	stored.Attempt = 2
	for start, expected := range map[outputPosition]string{
		{2, 1}:  "bc\n[workaholic: 7 bytes were cut here; see outputLimit]\nxyz",
		{2, 8}:  "[workaholic: 2 bytes were cut here; see outputLimit]\nxyz",
		{2, 11}: "yz",
		{2, 13}: "",
		{1, 11}: "[workaholic: attempt 2 starts here]\nabc\n[workaholic: 7 bytes were cut here; see outputLimit]\nxyz",
	} {
		text, err := io.ReadAll(newOutputReader(func() {}, func(visit segmentVisitor) error { return resumeAt(start, visit)(stored) }))
		require.NoError(t, err)
		assert.Equal(t, expected, string(text), start)
	}
}
