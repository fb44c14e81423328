-- The conversion of a task from format 1. The cost of a function is in units of one small ticket's conversion.
-- uses: format1_tickets ready_queue
local MIGRATION_BYTES_PER_COST = 2048
local MIGRATION_TICKET_BATCH = 250

-- Moves the keys that a format 1 script would change before it reaches the permanent fence. Two are fenced
-- until the task's tickets are converted, after which such a script finds none.
local function fenceTask(taskName)
  moveKey(getFormat1Key('end:' .. taskName), succeededIndexKey(taskName))
  moveKey(getFormat1Key('error:' .. taskName), failedIndexKey(taskName))
  moveKey(getFormat1Key('live:' .. taskName), unfinishedIndexKey(taskName))
  for _, name in ipairs({ 'task:' .. taskName, 'due:' .. taskName }) do
    moveKey(getFormat1Key(name), migrationStagingKey(name))
    fenceFormat1Key(name)
  end
end

-- Each stage takes the task name and its cursor, which is nil at first. It returns its cost, and its next cursor or nil at its end.

local function convertUnfinishedTickets(taskName, cursor)
  local entries = call('XRANGE', unfinishedIndexKey(taskName), cursor or '-', '+', 'COUNT', MIGRATION_TICKET_BATCH)
  local ids = {}
  for i, entry in ipairs(entries) do
    ids[i] = entry[2][2]
  end
  local count, byteCount, waitingCount = convertTickets(ids, MIGRATION_TICKET_BATCH * MIGRATION_BYTES_PER_COST)
  if waitingCount > 0 then
    call('HINCRBY', migrationStagingKey('task:' .. taskName), 'waiting', formatInteger(waitingCount))
  end
  return count + byteCount / MIGRATION_BYTES_PER_COST, count > 0 and '(' .. entries[count][1] or nil
end

local function convertFinishedTickets(indexKey, cursor)
  local rank = cursor or 0
  local ids = call('ZRANGE', indexKey, formatInteger(rank), formatInteger(rank + MIGRATION_TICKET_BATCH - 1))
  local count, byteCount = convertTickets(ids, MIGRATION_TICKET_BATCH * MIGRATION_BYTES_PER_COST)
  return count + byteCount / MIGRATION_BYTES_PER_COST, count > 0 and rank + count or nil
end

local function convertSucceededTickets(taskName, cursor)
  return convertFinishedTickets(succeededIndexKey(taskName), cursor)
end

local function convertFailedTickets(taskName, cursor)
  return convertFinishedTickets(failedIndexKey(taskName), cursor)
end

-- Returns the due time of the list's first entry, or the creation time of a tombstone.
local function getHeadDueTime(listName)
  local entryId = call('LINDEX', readyListKey(listName), '0')
  local ticket = loadTicketByEntryId(entryId)
  if ticket and ticket.status == QUEUED then
    return ticket.dueAt
  end
  local sequence = struct.unpack(ENTRY_ID_FORMAT, entryId)
  return math.floor(sequence / 1000)
end

-- A format 1 ready queue becomes the ready list of the default priority and the empty partition, with the same entries.
local function convertReadyQueues(taskName)
  local BATCH_SIZE, COST_PER_QUEUE = 50, 4
  local countsKey = migrationStagingKey('due:' .. taskName)
  local domainsAndCounts = call('HRANDFIELD', countsKey, BATCH_SIZE, 'WITHVALUES')
  for i = 1, #domainsAndCounts, 2 do
    local domain, readyCount = domainsAndCounts[i], domainsAndCounts[i + 1]
    local listName = getListName({ taskName = taskName, domain = domain, priority = 0, partition = '' })
    call('RENAME', getFormat1Key('lane:' .. getQueueName(taskName, domain)), readyListKey(listName))
    call('HSET', readyCountsKey(taskName), listName, readyCount)
    call('ZADD', readyAgesKey(taskName), formatInteger(getHeadDueTime(listName)), listName)
    joinRotation(listName)
    call('HDEL', countsKey, domain)
  end
  return #domainsAndCounts / 2 * COST_PER_QUEUE, domainsAndCounts[1]
end

-- The failure totals of format 1 snapshots include cancelled tickets. Only their differences are used, so
-- subtracting the current number of those makes them continuous with the totals of format 2.
local function rebaseSnapshots(stats)
  local CANCELLED_OFFSET, TOTALS_BYTES, SNAPSHOT_BYTES, FAILED_OFFSET = 6 * 8, 32 * 8, 5 * 8, 2 * 8
  for offset = TOTALS_BYTES + FAILED_OFFSET, #stats - 1, SNAPSHOT_BYTES do
    local failureCount = struct.unpack('>I8', stats, offset + 1) - struct.unpack('>I8', stats, CANCELLED_OFFSET + 1)
    stats = string.sub(stats, 1, offset) .. struct.pack('>i8', failureCount) .. string.sub(stats, offset + 9)
  end
  return stats
end

-- Format 2 has six more outcome counters after the tenth.
local function convertStats(taskName)
  local OLD_OUTCOME_BYTES, ADDED_OUTCOME_BYTES = 10 * 8, 6 * 8
  local oldKey = getFormat1Key('stats:' .. taskName)
  local stats = call('GET', oldKey)
  if stats then
    stats = rebaseSnapshots(stats)
    call('SET', statsKey(taskName),
      string.sub(stats, 1, OLD_OUTCOME_BYTES) .. string.rep('\0', ADDED_OUTCOME_BYTES) .. string.sub(stats, OLD_OUTCOME_BYTES + 1))
    call('DEL', oldKey)
  end
end

-- Converts the task's remaining keys, and removes the fences of fenceTask.
local function convertTaskState(taskName)
  local COST = 12
  call('DEL', getFormat1Key('task:' .. taskName), getFormat1Key('due:' .. taskName))
  moveKey(migrationStagingKey('task:' .. taskName), taskKey(taskName))
  call('HDEL', taskKey(taskName), 'keptFor', 'keptUntil') -- a slot reservation, which lasts 100 ms
  moveKey(getFormat1Key('run:' .. taskName), runningIndexKey(taskName))
  moveKey(getFormat1Key('offers:' .. taskName), registrationsKey(taskName))
  convertStats(taskName)
  call('SADD', taskNamesKey(), taskName)
  return COST
end

-- Runs a bounded part of the stage with the index stageIndex. Returns nothing if there is no such stage.
local function runTaskStage(stageIndex, taskName, cursor)
  if stageIndex == 1 then
    return convertUnfinishedTickets(taskName, cursor)
  elseif stageIndex == 2 then
    return convertSucceededTickets(taskName, cursor)
  elseif stageIndex == 3 then
    return convertFailedTickets(taskName, cursor)
  elseif stageIndex == 4 then
    return convertReadyQueues(taskName)
  elseif stageIndex == 5 then
    return convertTaskState(taskName)
  end
end
