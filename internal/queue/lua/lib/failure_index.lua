-- The index of a task's failures by finish time. It omits the tickets that were cancelled, superseded or skipped.

-- ticket must have the status FAILED.
local function addToFailureIndex(ticket)
  if ticket.reason ~= 'cancelled' and ticket.reason ~= 'superseded' and ticket.reason ~= 'skipped' then
    call('ZADD', failureTimesKey(ticket.taskName), formatInteger(ticket.finishedAt), ticket.id)
  end
end
