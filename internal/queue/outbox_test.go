package queue

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"workaholic/internal/worklist"
)

func (f fixture) createFinishedTicket() uuid.UUID {
	id := f.submitJob("a")
	require.NoError(f.t, f.Cancel(f.t.Context(), id))
	return id
}

// isStoredAt moves the clock, processes the timers, and reports whether the ticket still exists.
func (f fixture) isStoredAt(id uuid.UUID, minutes int) bool {
	f.setClockWithoutOutage(minutes)
	f.runTimers()
	status, _, err := f.GetStatus(f.t.Context(), id)
	require.NoError(f.t, err)
	return status != ""
}

func TestTicketFinishedBeforeHistoryWasEnabledIsArchivedBeforeExpiry(t *testing.T) {
	f := newSingleTaskFixture(t, worklist.Policy{})
	id := f.createFinishedTicket()
	require.NotContains(t, f.listPersistentKeys(), "historyOutbox")
	f.EnableHistory()
	require.True(t, f.isStoredAt(id, 2*ticketTTLMinutes))

	changes, _, err := f.ReadOutbox(t.Context(), 0, 10)
	require.NoError(t, err)
	require.Len(t, changes, 1)
	require.Equal(t, id, changes[0].Ticket)
	require.NoError(t, f.AckOutbox(t.Context(), changes))
	require.False(t, f.isStoredAt(id, 2*ticketTTLMinutes))
}

func TestTicketsExpireOneDayAfterHistoryIsDisabled(t *testing.T) {
	const minutesPerDay = 24 * 60
	f := newSingleTaskFixture(t, worklist.Policy{})
	f.EnableHistory()
	require.NoError(t, f.WaitForServer(t.Context()))
	id := f.createFinishedTicket()
	require.True(t, f.isStoredAt(id, 3*minutesPerDay), "a role with history extends its timer before it processes timers")

	f.hasHistory = false
	require.True(t, f.isStoredAt(id, 4*minutesPerDay-1))
	require.False(t, f.isStoredAt(id, 4*minutesPerDay))
	require.NotContains(t, f.listPersistentKeys(), "historyOutbox")
}
