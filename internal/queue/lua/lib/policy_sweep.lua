-- A sweep applies a policy edit to a task's unfinished tickets, in bounded steps: it indexes the empty partition for a new
-- onConflict, corrects domains, and moves timers earlier.
-- A deadline that moved later needs none: its timer is set again when it expires.
-- uses: enqueue

local function startSweepIfNeeded(taskName, previousPolicy, policy)
  local function isShortened(field)
    return (policy[field] or math.huge) < (previousPolicy[field] or math.huge)
  end
  local needsSweep = isShortened('pollTimeout') or isShortened('timeout') or (policy.onConflict and not previousPolicy.onConflict)
    or policy.isWorkflow ~= previousPolicy.isWorkflow
  if needsSweep and call('EXISTS', unfinishedIndexKey(taskName)) == 1 then
    call('HSET', deadlineSweepsKey(), taskName, '0')
    requestTimerProcessing(now)
  end
end

-- Advances the task's sweep from cursor by up to ticketCount tickets.
local function advanceTaskSweep(taskName, cursor, ticketCount)
  local entries = call('XRANGE', unfinishedIndexKey(taskName), cursor, '+', 'COUNT', ticketCount)
  local lastSequence
  for _, entry in ipairs(entries) do
    local ticket = loadTicket(entry[2][2])
    if ticket.status == QUEUED and ticket.waitReason == '' and hasMisplacedDomain(ticket) then
      dequeueTicket(ticket)
      requeueTicket(ticket, false)
    end
    local deadline = ticket.status == QUEUED and getNextDeadline(ticket)
    if deadline then
      setTimer(TICKET_TIMER .. getEntryId(ticket), deadline)
    end
    if getTask(taskName).onConflict and not isInPartitionIndex(ticket) then
      ticket.isIndexed = 1
      saveTicket(ticket)
      addToPartition(taskName, '', { formatInteger(ticket.sequence), ticket.id })
    end
    lastSequence = ticket.sequence
  end
  if #entries < ticketCount then
    call('HDEL', deadlineSweepsKey(), taskName)
  else
    call('HSET', deadlineSweepsKey(), taskName, formatInteger(lastSequence + 1))
  end
end

-- Advances one sweep by up to ticketCount tickets. Returns false if there was no sweep.
local function advanceSweep(ticketCount)
  local sweep = call('HRANDFIELD', deadlineSweepsKey(), 1, 'WITHVALUES')
  if sweep[1] then
    advanceTaskSweep(sweep[1], sweep[2], ticketCount)
  end
  return sweep[1] ~= nil
end

-- Returns the sequence number from which the partition's index may lack tickets, or nil if it is complete.
-- A script's first call for a task advances its sweep, so that a new onConflict does not wait for process_timers.lua.
local function updatePartitionIndex(taskName, partition)
  local BATCH_SIZE = 250
  local task = getTask(taskName)
  local cursor = partition == '' and call('HGET', deadlineSweepsKey(), taskName)
  if cursor and not task.hasAdvancedSweep then
    task.hasAdvancedSweep = true
    advanceTaskSweep(taskName, cursor, BATCH_SIZE)
    cursor = call('HGET', deadlineSweepsKey(), taskName)
  end
  return cursor and tonumber(cursor) or nil
end
