-- A task's statistics are one string, so that a report costs one BITFIELD call. stats.go decodes it.
-- It begins with 38 big-endian 64-bit counters:
--    0-14  finished tickets, by outcome; the last ones are reserved
--      15  the time of the last success, which is set and not incremented
--   16-25  the histogram of wait times, and 26 their sum
--   27-36  the histogram of run times, and 37 their sum
-- A snapshot follows for each of the last 60 minutes in which anything was counted: the minute, and
-- the totals at its start (succeeded, failed, wait count, wait sum). So a job updates no per-minute counter.
-- uses: tasks ticket
local WAIT_HISTOGRAM, RUN_HISTOGRAM, BUCKET_COUNT = 16, 27, 10

local function appendSnapshot(key, minute)
  local COUNTER_BYTES, MAX_SNAPSHOTS = 8, 60
  local TOTALS_BYTES, SNAPSHOT_BYTES = 38 * COUNTER_BYTES, 5 * COUNTER_BYTES
  local stats = call('GET', key) or string.rep('\0', TOTALS_BYTES)
  local function sumCounters(first, last)
    local sum = 0
    for i = first, last do
      sum = sum + struct.unpack('>I8', stats, i * COUNTER_BYTES + 1)
    end
    return sum
  end
  local totals = string.sub(stats, 1, TOTALS_BYTES)
  local retained = string.sub(stats, math.max(TOTALS_BYTES, #stats - (MAX_SNAPSHOTS - 1) * SNAPSHOT_BYTES) + 1)
  local waitSum = WAIT_HISTOGRAM + BUCKET_COUNT
  local failureCount = sumCounters(1, 5) + sumCounters(7, 9) + sumCounters(12, 14) -- not cancelled, superseded or skipped
  local snapshot = struct.pack('>I8I8I8I8I8',
    minute, sumCounters(0, 0), failureCount, sumCounters(WAIT_HISTOGRAM, waitSum - 1), sumCounters(waitSum, waitSum))
  call('SET', key, totals .. retained .. snapshot)
end

-- Returns the arguments of BITFIELD for the entries of increments that follow previousIndex.
local function buildOperations(increments, previousIndex)
  local COUNTER_BITS = 64
  local index, amount = next(increments, previousIndex)
  if index then
    return 'INCRBY', 'i64', index == 0 and '0' or formatInteger(index * COUNTER_BITS), amount == 1 and '1' or formatInteger(amount),
      buildOperations(increments, index)
  end
end

-- increments maps counter indexes to amounts. The functions below add to such a table.
local function incrementStats(taskName, increments)
  local MILLIS_PER_MINUTE = 60000
  local task = getTask(taskName)
  local minute = math.floor(now / MILLIS_PER_MINUTE)
  if task.statsMinute ~= minute then
    task.statsMinute = minute
    call('HSET', taskKey(taskName), 'minute', formatInteger(minute))
    appendSnapshot(statsKey(taskName), minute)
  end
  if increments[0] then
    local LAST_SUCCESS_OFFSET = '#15'
    call('BITFIELD', statsKey(taskName), 'SET', 'i64', LAST_SUCCESS_OFFSET, formatInteger(now), buildOperations(increments, nil))
  else
    call('BITFIELD', statsKey(taskName), buildOperations(increments, nil))
  end
end

-- The bucket bounds are those of queue.BucketBounds.
local function countDuration(increments, histogram, millis)
  local bucket = histogram + (millis <= 10 and 0 or millis <= 50 and 1 or millis <= 250 and 2 or millis <= 1000 and 3
    or millis <= 5000 and 4 or millis <= 30000 and 5 or millis <= 120000 and 6 or millis <= 600000 and 7
    or millis <= 3600000 and 8 or 9)
  increments[bucket] = (increments[bucket] or 0) + 1
  if millis > 0 then
    increments[histogram + BUCKET_COUNT] = (increments[histogram + BUCKET_COUNT] or 0) + millis
  end
end

-- Counts the wait time and the run time of an attempt that has ended, if the ticket had one.
local function countAttempt(increments, ticket)
  if ticket.startedAt == 0 then
    return
  elseif not ticket.waitCounted then
    countDuration(increments, WAIT_HISTOGRAM, ticket.startedAt - ticket.dueAt)
  end
  countDuration(increments, RUN_HISTOGRAM, ticket.finishedAt - ticket.startedAt)
end

-- Counts a finished ticket. The order is that of queue.Outcomes.
local function countOutcome(increments, ticket)
  local index = 0
  if ticket.reason ~= '' then
    local indexes = {
      exit = 1, signal = 2, timeout = 3, spawn = 4, maxBuffer = 5, cancelled = 6, expired = 7, lost = 8, failed = 9, superseded = 10,
      skipped = 11, step = 12, limit = 13,
    }
    index = indexes[ticket.reason] or indexes.failed
  end
  increments[index] = (increments[index] or 0) + 1
end
