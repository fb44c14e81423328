-- The effect of a new ticket on the older ones of its partition, under onConflict coalesce or replace.
-- A supersession has these fields:
--   id, sequence  the new ticket
--   cursor        the sequence number from which it continues
--   stopsRunning  true for replace
-- uses: run policy_sweep

-- Returns the ID of the partition's oldest unfinished ticket, or nil. isOldestUnindexed must have returned false.
local function findOldestUnfinished(taskName, partition)
  return call('ZRANGE', partitionIndexKey(taskName, partition), '0', '0')[1]
end

-- The reply of a script that has only advanced a sweep, and must be called again.
local INDEXING = 'indexing'

-- Reports whether the sweep for a new onConflict may not have reached the partition's oldest unfinished ticket yet.
-- It advances that sweep. The task must have onConflict.
local function isOldestUnindexed(taskName, partition)
  local cursor = updatePartitionIndex(taskName, partition)
  if not cursor then
    return false
  end
  local indexKey = partitionIndexKey(taskName, partition)
  local unfinishedCount = call('XLEN', unfinishedIndexKey(taskName)) - (call('HGET', taskKey(taskName), 'partitioned') or 0)
  return call('ZCARD', indexKey) < unfinishedCount and call('ZCOUNT', indexKey, '-inf', formatInteger(cursor - 1)) == 0
end

-- Supersedes a bounded number of tickets. If more are left, it stores the supersession for a timer.
local function advanceSupersession(taskName, partition, supersession)
  local BATCH_SIZE = 100
  local endSequence = math.min(supersession.sequence, updatePartitionIndex(taskName, partition) or math.huge)
  local ids = call('ZRANGEBYSCORE', partitionIndexKey(taskName, partition),
    formatInteger(supersession.cursor), formatInteger(endSequence - 1), 'LIMIT', '0', BATCH_SIZE)
  for _, id in ipairs(ids) do
    local ticket = loadTicket(id)
    supersession.cursor = ticket.sequence + 1
    if ticket.status == QUEUED or (supersession.stopsRunning and ticket.stopReason == '') then
      ticket.supersededBy = supersession.id
      stopTicket(ticket, 'superseded')
    elseif ticket.stopReason == '' and ticket.coalescedBy == '' then
      ticket.coalescedBy = supersession.id
      saveTicket(ticket)
    end
  end
  if #ids < BATCH_SIZE and endSequence == supersession.sequence then
    call('HDEL', supersessionsKey(taskName), partition)
  else
    call('HSET', supersessionsKey(taskName), partition, cmsgpack.pack(supersession))
    setTimer(SUPERSESSION_TIMER .. taskName .. '\n' .. partition, now)
  end
end

-- Returns the partition's unfinished supersession, or nil.
local function loadSupersession(taskName, partition)
  local packed = call('HGET', supersessionsKey(taskName), partition)
  return packed and cmsgpack.unpack(packed) or nil
end

-- Applies onConflict for a ticket that has just been enqueued. template has its task, partition and sequence.
local function supersedeOlderTickets(template, id, onConflict)
  if onConflict == 'coalesce' or onConflict == 'replace' then
    advanceSupersession(template.taskName, template.partition,
      { id = id, sequence = template.sequence, cursor = 0, stopsRunning = onConflict == 'replace' })
  end
end
