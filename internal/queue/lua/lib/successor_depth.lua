-- The limit on the length of a chain of onEnd and onError jobs, which ends a cycle through several worklists.
-- A successor has no arguments, so its request holds its depth in decimal, which Go unpacks as an empty request.
-- uses: timers ticket
local MAX_SUCCESSOR_DEPTH = 100

-- Returns the workflow run of a step, which has the step's depth and TTL, or else the ticket itself.
local function getRunOrSelf(ticket)
  return ticket.isStep == 1 and loadTicket(ticket.parent) or ticket
end

-- Returns the number of the ticket's predecessors.
local function getSuccessorDepth(ticket)
  ticket = getRunOrSelf(ticket)
  return ticket.inputKind == RECORD_INPUT and (tonumber(ticket.request) or 1) or 0
end

-- Sets the reason and error of a successor that is too deep to run, and keeps them for the log.
local function rejectSuccessor(successor, predecessor)
  local MAX_UNLOGGED_COUNT = 1000
  successor.reason = 'spawn'
  successor.error = 'not started: its chain of successors reached the maximum depth of ' .. MAX_SUCCESSOR_DEPTH
    .. ' after the task "' .. predecessor.taskName .. '"; remove the onEnd or onError cycle from the worklists'
  call('LPUSH', rejectedSuccessorsKey(), cmsgpack.pack({ successor.id, successor.taskName, successor.error }))
  call('LTRIM', rejectedSuccessorsKey(), 0, MAX_UNLOGGED_COUNT - 1)
  requestTimerProcessing(now)
end

-- Removes and returns { ticket ID, task name, error } for each rejected successor that is not yet logged.
local function takeRejectedSuccessors()
  local successors = call('LRANGE', rejectedSuccessorsKey(), 0, -1)
  for i, packed in ipairs(successors) do
    successors[i] = cmsgpack.unpack(packed)
  end
  call('DEL', rejectedSuccessorsKey())
  return successors
end
