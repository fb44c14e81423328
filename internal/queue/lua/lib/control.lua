-- The actions that a client can request on a ticket: 'cancel', 'retry' and 'delete'.
-- uses: conflicts graph

-- Returns why the ticket's state does not allow action, or nil: 'finished' (too late to cancel), 'unfinished', 'step'
-- (only its run retries or deletes it), or 'conflict' if its onConflict forbids a second unfinished ticket.
-- It returns INDEXING if it must be called again by another script.
local function getRejectionReason(ticket, action)
  if action == 'cancel' then
    return isFinished(ticket) and 'finished' or nil
  elseif action == 'retry' and not isFinished(ticket) then
    return 'unfinished'
  elseif ticket.isStep == 1 then
    return 'step'
  elseif action == 'retry' and getTask(ticket.taskName).onConflict then
    return isOldestUnindexed(ticket.taskName, ticket.partition) and INDEXING
      or findOldestUnfinished(ticket.taskName, ticket.partition) and 'conflict' or nil
  end
end

-- Applies an action that the ticket's state allows. Returns false if the ticket is still running: it is then stopped at
-- its next renewal, and finishes when its processes have exited. A remote run finishes immediately.
local function applyAction(ticket, action)
  if action == 'retry' then
    retryTicket(ticket)
    return true
  elseif action == 'delete' then
    ticket.deleteRequested = 1
  end
  if isFinished(ticket) then
    deleteTicket(ticket)
    return true
  end
  ticket.supersededBy = ''
  return stopTicket(ticket, 'cancelled')
end
