-- Finds the tickets that match a filter (see storedFilter in search.go), in the order of their sequence numbers and
-- in bounded steps. It reads the smallest index of the filter's partition and labels, or else merges those of its tasks.
-- uses: ticket search_index
local MAX_SEQUENCE = 9007199254740992

-- These two return the sequence number and the ticket ID of an index's first entry after cursor, or nil.
-- direction is 1 for ascending order, and -1 for descending.
local function readStreamIndex(key, cursor, direction)
  local command, bound = direction == 1 and 'XRANGE' or 'XREVRANGE', direction == 1 and '+' or '-'
  local entry = call(command, key, formatInteger(cursor + direction), bound, 'COUNT', '1')[1]
  if entry then
    return tonumber(string.match(entry[1], '%d+')), entry[2][2]
  end
end

local function readSortedSetIndex(key, cursor, direction)
  local command, bound = direction == 1 and 'ZRANGEBYSCORE' or 'ZREVRANGEBYSCORE', direction == 1 and '+inf' or '-inf'
  local entry = call(command, key, formatInteger(cursor + direction), bound, 'WITHSCORES', 'LIMIT', '0', '1')
  if entry[1] then
    return tonumber(entry[2]), entry[1]
  end
end

-- Returns { key, read } for each index to merge.
local function selectIndexes(filter)
  local smallestKey, smallestSize = nil, math.huge
  for _, key in ipairs(listSearchIndexKeys(filter.partition or '', table.concat(filter.labels, '\n'))) do
    local size = call('ZCARD', key)
    if size < smallestSize then
      smallestKey, smallestSize = key, size
    end
  end
  if smallestKey then
    return { { key = smallestKey, read = readSortedSetIndex } }
  end
  local indexes, status = {}, filter.status or (filter.reason and FAILED)
  local function addIndex(isNeeded, key, read)
    indexes[#indexes + 1] = isNeeded and { key = key, read = read } or nil
  end
  for _, taskName in ipairs(filter.tasks) do
    addIndex(not status or status == QUEUED, unfinishedIndexKey(taskName), readStreamIndex)
    addIndex(status == ASSIGNED, runningIndexKey(taskName), readSortedSetIndex)
    addIndex(not status or status == SUCCEEDED, succeededIndexKey(taskName), readSortedSetIndex)
    addIndex(not status or status == FAILED, failedIndexKey(taskName), readSortedSetIndex)
  end
  return indexes
end

local function matchesFilter(ticket, filter, isTaskIncluded)
  for _, pair in ipairs(filter.labels) do
    if not string.find('\n' .. ticket.labels .. '\n', '\n' .. pair .. '\n', 1, true) then
      return false
    end
  end
  return isTaskIncluded[ticket.taskName] and not filter.excludedReasons[ticket.reason]
    and ticket.status == (filter.status or ticket.status) and ticket.reason == (filter.reason or ticket.reason)
    and ticket.partition == (filter.partition or ticket.partition)
    and ticket.createdAt >= (filter.since or 0) and ticket.createdAt < (filter['until'] or math.huge)
end

-- Moves index to its first entry after cursor, and inserts it into candidates, which has the next one to read last.
local function advanceIndex(candidates, index, cursor, direction)
  index.sequence, index.id = index.read(index.key, cursor, direction)
  if not index.sequence then
    return
  end
  local low, high = 1, #candidates + 1
  while low < high do
    local middle = math.floor((low + high) / 2)
    if (candidates[middle].sequence - index.sequence) * direction > 0 then
      low = middle + 1
    else
      high = middle
    end
  end
  table.insert(candidates, low, index)
end

-- Calls visit with each match whose sequence number is after cursor and below endSequence, until visit returns
-- true or it has read MAX_READ_COUNT tickets. Returns the cursor from which to continue, or nil at the end.
local function searchTickets(filter, cursor, direction, endSequence, visit)
  local MAX_READ_COUNT, MICROS_PER_MILLI = 1000, 1000
  local minSequence = (filter.since or 0) * MICROS_PER_MILLI -- no sequence number is less than its time of creation
  local isTaskIncluded, candidates = {}, {}
  for _, taskName in ipairs(filter.tasks) do
    isTaskIncluded[taskName] = true
  end
  for _, index in ipairs(selectIndexes(filter)) do
    advanceIndex(candidates, index, direction == 1 and math.max(cursor, minSequence - 1) or cursor, direction)
  end
  local shouldStop = false
  for readCount = 0, MAX_READ_COUNT do
    local index = table.remove(candidates)
    if not index or index.sequence < minSequence or index.sequence >= endSequence then
      return nil
    elseif shouldStop or readCount == MAX_READ_COUNT then
      return cursor
    end
    cursor = index.sequence
    local ticket = loadTicket(index.id) -- visit may have changed it since its entry was read
    shouldStop = ticket and ticket.sequence == cursor and matchesFilter(ticket, filter, isTaskIncluded) and visit(ticket)
    advanceIndex(candidates, index, cursor, direction)
  end
end
