package queue

import (
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"workaholic/internal/apierror"
)

func (s *simulation) triggerSchedule(t *rapid.T) {
	id, err := s.queue.Trigger(t.Context(), "c")
	triggered := &modelTicket{id: id, taskName: "c", priority: s.model.tasks["c"].priority, keepRecord: true}
	isRejected := s.lastScheduledTicket != nil && !s.lastScheduledTicket.status.IsFinished()
	if !isRejected {
		_, isRejected = s.model.insertWithConflicts(triggered, 0)
	}
	if isRejected {
		require.ErrorIs(t, err, apierror.Conflict)
		return
	}
	require.NoError(t, err)
	s.lastScheduledTicket = triggered
}

func (s *simulation) checkScheduleState(t *rapid.T) {
	state := s.queue.getTaskState("c")
	require.Equal(t, clockTime(s.nextRunAt).UTC(), state.NextRunAt.Time())
	if s.lastScheduledTicket == nil {
		require.Nil(t, state.LastRun)
		return
	}
	require.NotNil(t, state.LastRun)
	require.Equal(t, s.lastScheduledTicket.status, state.LastRun.Status)
}
