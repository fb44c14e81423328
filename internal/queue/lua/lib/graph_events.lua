-- The events that dependencies and workflows react to. They wait in one list, and graph.lua handles them in order
-- and in bounded steps, so every ticket sees the changes of the others in the order in which they happened.
-- An event has a kind, the id of a ticket, and further fields that depend on the kind.
-- uses: retired_results
local SUCCESS, FAILURE, NEUTRAL = 's', 'f', 'n' -- the outcomes; NEUTRAL is an error that runIf 'failure' ignores

-- A script that will call handleGraphEvents sets this to 'armed', which saves the timer. It becomes 'due' with an event.
local inlineHandling = false

local function addGraphEvent(event)
  call('RPUSH', graphEventsKey(), cmsgpack.pack(event))
  if inlineHandling then
    inlineHandling = 'due'
  else
    setTimer(GRAPH_TIMER, now)
  end
end

local function getOutcome(ticket)
  if ticket.status == SUCCEEDED then
    return SUCCESS
  end
  return (ticket.reason == 'superseded' or ticket.isNeutralSkip == 1) and NEUTRAL or FAILURE
end

-- Tells the present dependents of a finished ticket that it has 'finished' or is 'retried'.
local function notifyDependents(ticket, kind)
  if kind == 'finished' then
    retainResult(getEntryId(ticket), 1)
  end
  addGraphEvent({
    kind = kind, id = ticket.id, sequence = ticket.sequence, outcome = getOutcome(ticket),
    cursor = 0, count = call('LLEN', dependentsKey(ticket.id)),
  })
end

local function announceFinish(ticket)
  if ticket.hasDependents == 1 then
    notifyDependents(ticket, 'finished')
  end
  if ticket.isStep == 1 then
    addGraphEvent({ kind = 'stepFinished', id = ticket.parent })
  end
end

local function announceDeletion(ticket)
  if ticket.hasDependents == 1 then
    addGraphEvent({ kind = 'deleteDependents', id = ticket.id })
  end
  if ticket.dependencyCount > 0 then
    addGraphEvent({ kind = 'deleteDependencies', id = ticket.id })
  end
  if ticket.hasSteps == 1 then
    addGraphEvent({ kind = 'deleteSteps', id = ticket.id, isRequested = ticket.deleteRequested == 1 })
  end
end
