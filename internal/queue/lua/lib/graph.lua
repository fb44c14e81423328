-- Handles the events of graph_events.lua.
-- uses: dependencies workflows expiry

-- Applies a 'finished' or 'retried' event to up to maxCount dependents. Returns their number, and whether more are left.
local function visitDependents(event, maxCount)
  local endIndex = math.min(event.cursor + maxCount, event.count)
  local ids = call('LRANGE', dependentsKey(event.id), formatInteger(event.cursor), formatInteger(endIndex - 1))
  for _, dependent in ipairs(loadTickets(ids)) do
    if dependent and dependent.isReleased == 0 and event.kind == 'finished' then
      recordDependencyResult(dependent, event)
    elseif dependent and dependent.isReleased == 0 then
      discardDependencyResult(dependent, event)
    end
  end
  event.cursor = endIndex
  if endIndex == event.count and event.kind == 'finished' then
    releaseResult(getEntryId(event))
  end
  return #ids, endIndex < event.count
end

-- Returns the number of tickets that it touched, or nil for one, and whether the event needs a further step.
local function handleGraphEvent(event, maxCount)
  local kind = event.kind
  if kind == 'finished' or kind == 'retried' then
    return visitDependents(event, maxCount)
  elseif kind == 'deleteDependencies' then
    return deleteDependencies(event.id, maxCount)
  elseif kind == 'deleteSteps' then
    return deleteSteps(event.id, event.isRequested)
  elseif kind == 'deleteDependents' then
    call('UNLINK', dependentsKey(event.id))
    return
  end
  local ticket = loadTicket(event.id)
  if ticket and kind == 'evaluate' then
    if ticket.sequence == event.sequence then
      ticket.awaitsEvaluation = 0
    end
    resolveDependent(ticket)
  elseif ticket and kind == 'stepFinished' then
    countFinishedStep(ticket)
  elseif ticket and kind == 'stopSteps' and ticket.sequence == event.sequence then
    return stopSteps(ticket)
  end
end

-- Handles a bounded number of events, and sets the timer if more are left.
local function handleGraphEvents()
  local budget = 100
  inlineHandling = 'armed'
  while budget > 0 do
    local packed = call('LPOP', graphEventsKey())
    if not packed then
      break
    end
    local event = cmsgpack.unpack(packed)
    local ticketCount, hasMore = handleGraphEvent(event, budget)
    budget = budget - math.max(ticketCount or 1, 1)
    if hasMore then
      call('LPUSH', graphEventsKey(), cmsgpack.pack(event))
    end
  end
  inlineHandling = false
  if budget <= 0 then
    setTimer(GRAPH_TIMER, now)
  end
end

-- Ends the part of a script in which inlineHandling is armed.
local function handleNewGraphEvents()
  if inlineHandling == 'due' then
    handleGraphEvents()
  end
  inlineHandling = false
end
