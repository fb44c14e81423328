-- Reads the counters of tasks, and the length and age of their ready queues.
--
-- ARGV[1] totalsBytes: the size of the counters at the start of a task's statistics
-- ARGV[2...] taskNames: the tasks
-- Returns for each task { its counters, the number of due tickets, how long the first has been due }.
-- uses: ready_queue
local totalsBytes = tonumber(ARGV[1])
local taskNames, firstTaskIndex = ARGV, 2

local readBudget = 2000 -- the number of further tickets that one call may load, beyond one for each task

-- Returns the due time of the list's first ticket, and removes the tombstones before it.
local function getFirstDueTime(listName)
  while true do
    local entryId = call('LINDEX', readyListKey(listName), '0')
    local ticket = loadTicketByEntryId(entryId)
    if ticket and ticket.status == QUEUED then
      return ticket.dueAt
    elseif readBudget <= 0 then
      -- Until a later call gets further, the tombstone's sequence number approximates the time.
      local createdAtMicros = struct.unpack(ENTRY_ID_FORMAT, entryId)
      return math.floor(createdAtMicros / 1000)
    end
    readBudget = readBudget - 1
    call('LPOP', readyListKey(listName))
  end
end

-- Returns the earliest due time of the task's ready lists, or now. Claims do not update readyAgesKey,
-- so this corrects its first entry until that one is exact.
local function getEarliestDueTime(taskName)
  local key = readyAgesKey(taskName)
  local earliestDueAt = now
  repeat
    local first = call('ZRANGE', key, '0', '0', 'WITHSCORES')
    local listName, lowerBound = first[1], tonumber(first[2])
    if not listName or lowerBound >= earliestDueAt then
      break
    end
    local dueAt = getFirstDueTime(listName)
    earliestDueAt = math.min(earliestDueAt, dueAt)
    if dueAt <= lowerBound then
      break
    end
    allowWritesOverMaxmemory()
    call('ZADD', key, formatInteger(dueAt), listName)
    readBudget = readBudget - 1
  until readBudget <= 0
  return earliestDueAt
end

local reply = {}
local lastPosition = formatInteger(totalsBytes - 1)
for i = firstTaskIndex, #taskNames do
  local taskName = taskNames[i]
  local queuedCount = call('XLEN', unfinishedIndexKey(taskName)) - call('ZCARD', runningIndexKey(taskName))
  local dueCount = queuedCount - (call('HGET', taskKey(taskName), 'waiting') or 0)
  reply[#reply + 1] = { call('GETRANGE', statsKey(taskName), '0', lastPosition), dueCount, now - getEarliestDueTime(taskName) }
end
return reply
