-- Handles up to BATCH_SIZE of the timers that have expired.
--
-- ARGV[1] hasHistory: '1' if the caller has history
-- Returns { now, the time until the next call, the rejected successors to log, 1 if take_blob_work.lua is due,
-- 1 if claim_workflow.lua is due,
-- then { task name, schedule, run time } for each due schedule }.
-- uses: conflicts sources nodes bulk
local hasHistory = ARGV[1] == '1'
local BATCH_SIZE = 250
local MAX_CALL_LATENESS = 500
local HISTORY_GRACE_PERIOD = 60000
local CALLER_RETRY_DELAY = 1000 -- for a timer whose work the caller does

allowWritesOverMaxmemory()
if hasHistory then
  enableHistory()
end

-- There was an outage if this is another server process, or if no call came at the planned time.
local metadata = call('HMGET', metadataKey(), 'wake', 'server', 'resumed')
local plannedCallAt, previousServerId, outageEndedAt = metadata[1] or 0, metadata[2], tonumber(metadata[3])
local serverInfo = redis.pcall('INFO', 'server')
local serverId = type(serverInfo) == 'string' and string.match(serverInfo, 'run_id:(%x+)') or ''
if serverId ~= previousServerId or now > plannedCallAt + MAX_CALL_LATENESS then
  outageEndedAt = now
end

-- Nothing can be renewed during an outage, so a timer gets one full period after it.
-- Returns true if the timer was set again for that reason.
local function applyGracePeriod(timerName, period)
  if outageEndedAt + period <= now then
    return false
  end
  setTimer(timerName, outageEndedAt + period)
  return true
end

local function handleQueuedTicketTimer(ticket, timerName)
  local expiryReason = getExpiryReason(ticket)
  if expiryReason then
    finalizeQueuedTicket(ticket, expiryReason)
    return
  end
  local deadline = getNextDeadline(ticket)
  if deadline and deadline <= now then
    dequeueTicket(ticket)
    ticket.dueAt = now
    requeueTicket(ticket, false)
  elseif deadline then -- the policy has changed since the timer was set
    setTimer(timerName, deadline)
  end
end

local function isTimerExpired(timerName)
  local deadline = call('ZSCORE', timersKey(), timerName)
  return deadline and tonumber(deadline) <= now
end

-- Ends the run of expiredTicket, and the other runs of its lease whose timers have expired.
-- The last is returned first, which is the cheapest order for returnReady.
local function endExpiredRuns(expiredTicket)
  local tickets = expiredTicket.leaseSize > 1 and loadLeasedTickets(call('HGET', runsKey(), expiredTicket.token)) or { expiredTicket }
  for i = #tickets, 1, -1 do
    if tickets[i].id == expiredTicket.id or isTimerExpired(TICKET_TIMER .. getEntryId(tickets[i])) then
      endLostRun(tickets[i], 'its worker was silent for longer than responseTimeoutSeconds')
    end
  end
end

local reply = { now, 0, {}, 0, 0 }

-- A handler takes the timer's subject and its name. The timer has been removed already.
local handlers = {}

handlers[TICKET_TIMER] = function(entryId, timerName)
  local ticket = loadTicketByEntryId(entryId)
  if not ticket then
    return
  elseif ticket.status == QUEUED then
    handleQueuedTicketTimer(ticket, timerName)
  elseif ticket.status == ASSIGNED and string.find(ticket.token, WORKFLOW_TOKEN_PATTERN) then
    handleWorkflowTimer(ticket)
  elseif ticket.status == ASSIGNED and isWaitingForPoll(ticket) then
    extendLease(ticket) -- no worker has the run, which may be behind a backlog
  elseif ticket.status == ASSIGNED then
    local extended = applyGracePeriod(timerName, ticket.leaseDuration)
    if not extended then
      endExpiredRuns(ticket)
    end
  else
    expireTicket(ticket)
  end
end

handlers[REMOTE_RUN_TIMER] = function(entryId)
  local ticket = loadTicketByEntryId(entryId)
  if now >= getTimeoutDeadline(ticket) then
    ticket.stopReason = 'timeout'
    endRun(ticket, 'terminal')
  else
    enqueueCallbackIfDue(ticket)
  end
end

handlers[HISTORY_TIMER] = function(_, timerName)
  local extended = applyGracePeriod(timerName, HISTORY_GRACE_PERIOD)
  if extended then
    return
  end
  local hasMoreEntries = discardOutboxEntries(BATCH_SIZE)
  if hasMoreEntries then
    setTimer(timerName, now)
  end
end

handlers[LIMIT_TIMER] = unblockQueues

handlers[ALIAS_TIMER] = deleteAliases

handlers[SATURATION_TIMER] = function(packedArguments)
  releaseSaturatedLists(cmsgpack.unpack(packedArguments))
end

-- A step finalizes many tickets, so one call makes only one.
local hasAdvancedSupersession = false
handlers[SUPERSESSION_TIMER] = function(subject, timerName)
  local taskName, partition = string.match(subject, '^([^\n]*)\n(.*)$')
  local supersession = loadSupersession(taskName, partition)
  if supersession and hasAdvancedSupersession then
    setTimer(timerName, now)
  elseif supersession then
    hasAdvancedSupersession = true
    advanceSupersession(taskName, partition, supersession)
  end
end

-- Go evaluates the cron expression and calls enqueue_scheduled.lua. The timer repeats until it does.
handlers[SCHEDULE_TIMER] = function(taskName, timerName)
  local schedule, runAt = loadSchedule(taskName)
  reply[#reply + 1] = { taskName, schedule, runAt }
  setTimer(timerName, now + CALLER_RETRY_DELAY)
end

handlers[BLOB_TIMER] = function(_, timerName)
  reply[4] = 1
  setTimer(timerName, now + CALLER_RETRY_DELAY)
end

handlers[WORKFLOW_TIMER] = function(_, timerName)
  reply[5] = 1
  setTimer(timerName, now + CALLER_RETRY_DELAY)
end

-- A step changes many tickets, so one call makes only one.
local hasAdvancedBulk = false
handlers[BULK_TIMER] = function(operationId, timerName)
  if hasAdvancedBulk then
    setTimer(timerName, now)
  else
    hasAdvancedBulk = true
    advanceBulkOperation(operationId, loadBulkOperation(operationId), 0)
  end
end

handlers[GRAPH_TIMER] = handleGraphEvents

handlers[UPLOAD_TIMER] = function(blobId, timerName)
  local extended = applyGracePeriod(timerName, UPLOAD_TTL)
  if not extended then
    releaseBlobs(blobId)
  end
end

handlers[GROUP_TIMER] = function(groupId)
  for _, queueName in ipairs(call('SMEMBERS', groupQueuesKey(groupId))) do
    call('SREM', queueGroupsKey(queueName), groupId)
  end
  call('DEL', groupQueuesKey(groupId), activeQueuesKey(groupId), wakeupListKey(groupId))
end

handlers[NODE_TIMER] = function(nodeId, timerName)
  local extended = applyGracePeriod(timerName, loadNode(nodeId).deadAfter)
  if not extended then
    deleteNode(nodeId)
  end
end

handlers[SOURCE_TIMER] = function(source, timerName)
  if call('SISMEMBER', stoppedSourcesKey(), source) == 1 then
    deleteSource(source)
    return
  end
  local extended = applyGracePeriod(timerName, SOURCE_REFRESH_TIMEOUT)
  if not extended then
    stopSource(source)
  end
end

local isSweeping = advanceSweep(BATCH_SIZE)
for _, timerName in ipairs(call('ZRANGEBYSCORE', timersKey(), '-inf', formatInteger(now), 'LIMIT', 0, BATCH_SIZE)) do
  if isTimerExpired(timerName) then -- an earlier handler may have cleared or postponed it
    clearTimer(timerName)
    local timerType, subject = string.sub(timerName, 1, 1), string.sub(timerName, 2)
    handlers[timerType](subject, timerName)
  end
end

local earliestDeadline = call('ZRANGE', timersKey(), 0, 0, 'WITHSCORES')[2] or math.huge
local sleepDuration = isSweeping and 0 or math.max(0, math.min(MAX_TIMER_SLEEP, earliestDeadline - now))
call('HSET', metadataKey(),
  'wake', formatInteger(now + sleepDuration), 'server', serverId, 'resumed', formatInteger(outageEndedAt))
reply[2] = sleepDuration
reply[3] = takeRejectedSuccessors()
return reply
