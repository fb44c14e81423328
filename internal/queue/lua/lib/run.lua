-- The lease and the end of a run. A run is a ticket under one lease, identified by the lease's token.
-- uses: finalize remote_run slots

-- Returns the ticket, or nil if the token is stale.
local function loadRun(id, token)
  local ticket = loadTicket(id)
  return ticket and ticket.status == ASSIGNED and ticket.token == token and ticket or nil
end

-- The lease of a postponed run counts from its due time.
local function getLeaseDeadline(ticket)
  return (ticket.dueAt > now and ticket.dueAt or now) + ticket.leaseDuration
end

local function extendLease(ticket)
  setTicketTimers({ ticket }, getLeaseDeadline)
end

-- Moves the start of a prefetched run from its claim to startedAt, where its deadlines then begin. 0 changes nothing.
local function setRealStart(ticket, startedAt)
  local delay = (startedAt < now and startedAt or now) - ticket.startedAt
  if delay > 0 then
    ticket.startedAt = ticket.startedAt + delay
    if ticket.attempt == 1 then
      ticket.firstStartedAt = ticket.firstStartedAt + delay
    end
  end
end

-- Returns the tickets of an entry of runsKey, in claim order.
local function loadLeasedTickets(concatenatedIds)
  local ids = {}
  for i = 1, #concatenatedIds, ID_BYTES do
    ids[#ids + 1] = string.sub(concatenatedIds, i, i + ID_BYTES - 1)
  end
  return loadTickets(ids)
end

-- Removes ids from the entry of token in runsKey, which has further tickets or had them.
local function shrinkLease(token, ids)
  allowWritesOverMaxmemory()
  local remainingIds = call('HGET', runsKey(), token) or ''
  for _, id in ipairs(ids) do
    local first, last = string.find(remainingIds, id, 1, true)
    if first then
      remainingIds = string.sub(remainingIds, 1, first - 1) .. string.sub(remainingIds, last + 1)
    end
  end
  if remainingIds == '' then
    call('HDEL', runsKey(), token)
  else
    call('HSET', runsKey(), token, remainingIds)
  end
end

-- Invalidates the token of tickets, which they share, and frees their slots. It works while Redis is full.
local function releaseLease(tickets)
  local first = tickets[1]
  local taskName, token = first.taskName, first.token
  local task = getTask(taskName)
  if isRemoteToken(token) then
    detachRemoteRun(first)
    local deletedCount = call('DEL', callbackKey(first.id))
    first.waitCounted = deletedCount == 1 -- by postpone.lua
  end
  local ids = {}
  for i = 1, #tickets do
    ids[i] = tickets[i].id
  end
  if first.leaseSize == #tickets then
    call('HDEL', runsKey(), token)
  else
    shrinkLease(token, ids)
  end
  callVariadic('ZREM', runningIndexKey(taskName), ids)
  for i = 1, #tickets do
    local ticket = tickets[i]
    ticket.token = ''
    if ticket.partition ~= '' then
      countPartitionRun(ticket, -1)
    end
    if task.partitionLimit then
      releasePartitionSlot(ticket)
    end
  end
  if task.limit then
    if call('ZCARD', runningIndexKey(taskName)) == task.limit - 1 then
      reserveSlot(taskName, getQueueName(taskName, first.domain))
    end
    unblockQueues(taskName)
  end
end

local function getRetryDelay(task, failureCount)
  local MAX_EXPONENT = 40
  local factor = 1
  if task.logic == 'LINEAR_BACKOFF' then
    factor = failureCount
  elseif task.logic == 'EXPONENTIAL_BACKOFF' then
    factor = 2 ^ math.min(failureCount - 1, MAX_EXPONENT)
  end
  return math.min((task.delay or 0) * factor, task.maxDelay or 2 ^ MAX_EXPONENT)
end

-- Counts the attempt against the retry limit of its disposition. Returns whether another attempt is allowed.
local function consumeRetry(ticket, disposition)
  local task = getTask(ticket.taskName)
  if disposition == 'lost' then
    ticket.lossCount = ticket.lossCount + 1
    return ticket.lossCount <= (task.lostRetries or 0)
  elseif disposition == 'interrupted' then
    return (task.lostRetries or 0) > 0
  elseif disposition ~= 'failed' then
    return false
  end
  ticket.failureCount = ticket.failureCount + 1
  for _, exitCode in ipairs(task.terminal or {}) do
    if ticket.reason == 'exit' and ticket.exitCode == exitCode then
      return false
    end
  end
  return ticket.failureCount <= (task.retries or 0)
end

-- Moves the current attempt to the list of earlier attempts.
local function archiveAttempt(ticket)
  if ticket.finishedAt == 0 then
    ticket.finishedAt = now
  end
  local increments = {}
  countAttempt(increments, ticket)
  incrementStats(ticket.taskName, increments)
  local pastAttempt = { buildAttempt(ticket), readStderrTail(ticket) }
  call('RPUSH', attemptsKey(ticket.id), cmsgpack.pack(pastAttempt))
  ticket.worker, ticket.reason, ticket.error, ticket.signal = '', '', '', ''
  ticket.startedAt, ticket.finishedAt, ticket.cpuMicros, ticket.maxRssBytes, ticket.terminatedChildren = 0, 0, 0, 0, 0
  ticket.exitCode = -1
end

-- Calls requeueTicket, unless a newer ticket has arrived during the run under coalesce. That one must run last.
local function requeueUnlessSuperseded(ticket, keepsPosition)
  if ticket.coalescedBy == '' then
    requeueTicket(ticket, keepsPosition)
    return
  end
  ticket.supersededBy, ticket.coalescedBy, ticket.waitReason = ticket.coalescedBy, '', ''
  setStopReason(ticket, 'superseded')
  finalizeTickets({ ticket })
end

-- Requeues or fails a ticket whose lease is released, and whose run did not succeed or was stopped.
-- Its outcome is set on the ticket. disposition is a protocol.Disposition.
local function resolveUnsuccessfulRun(ticket, disposition)
  if ticket.stopReason ~= '' then -- it was recorded first, so it takes precedence
    setStopReason(ticket, ticket.stopReason)
    finalizeTickets({ ticket })
    return
  end
  if disposition == 'deferred' then
    local STORAGE_RETRY_DELAY = 2000
    ticket.waitReason, ticket.dueAt = 'storage', now + STORAGE_RETRY_DELAY
  elseif disposition == 'unsupported' then
    restrictToCurrentWorkers(ticket)
  end
  if disposition == 'unstarted' or disposition == 'deferred' or disposition == 'unsupported' then -- none is an attempt
    clearOutput(ticket) -- a ticket with no attempt does not store the sizes of its output
    ticket.attempt = ticket.attempt - 1
    ticket.startedAt, ticket.finishedAt, ticket.cpuMicros, ticket.maxRssBytes, ticket.terminatedChildren = 0, 0, 0, 0, 0
    ticket.worker, ticket.reason, ticket.error, ticket.signal = '', '', '', ''
    if ticket.attempt == 0 then
      ticket.firstStartedAt = 0
    end
    requeueUnlessSuperseded(ticket, true)
    return
  end

  local shouldRetry = now < getTimeoutDeadline(ticket) and consumeRetry(ticket, disposition)
  if not shouldRetry then
    finalizeTickets({ ticket })
    return
  end
  archiveAttempt(ticket)
  if removeLargeResult(ticket) then -- it exceeded maxmemory, and the next attempt would delete it
    truncateResult(ticket)
  end
  compactOutput(ticket)
  local delay = disposition == 'failed' and getRetryDelay(getTask(ticket.taskName), ticket.failureCount) or 0
  ticket.waitReason = delay > 0 and 'retry' or ''
  ticket.dueAt = now + delay
  requeueUnlessSuperseded(ticket, disposition ~= 'failed') -- a lost one has already waited in the queue
end

-- Ends one run that did not succeed.
local function endRun(ticket, disposition)
  releaseLease({ ticket })
  resolveUnsuccessfulRun(ticket, disposition)
end

local function endLostRun(ticket, errorMessage)
  ticket.reason, ticket.error = 'lost', errorMessage
  endRun(ticket, 'lost')
end

-- Ends a queued ticket or a remote run with reason, or requests that a worker stop its run.
-- Returns whether the ticket is finished.
local function stopTicket(ticket, reason)
  if ticket.status == QUEUED then
    finalizeQueuedTicket(ticket, reason)
    return true
  end
  ticket.stopReason = reason
  if ticket.unfinishedStepCount > 0 then
    addGraphEvent({ kind = 'stopSteps', id = ticket.id, sequence = ticket.sequence })
  end
  if not isRemoteToken(ticket.token) then
    saveTicket(ticket)
    return false
  end
  endRun(ticket, 'terminal')
  return true
end
