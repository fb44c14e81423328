-- A ready queue holds the due tickets of one task and domain, in one ready list for each priority and
-- partition. Its rotation has the lists that can start a ticket; a saturated one is in saturatedListsKey instead.
-- A ticket that leaves from the middle stays in its list as a tombstone; readyCountsKey has the exact counts.
-- uses: groups list_order

-- An entry of saturatedListsKey begins with the partition, so that its lists are one lexical range.
-- A partition can contain any byte, so it has a length instead of a separator.
local SATURATION_PREFIX_FORMAT = '>I2c0'

local function getSaturationPrefix(partition)
  return struct.pack(SATURATION_PREFIX_FORMAT, #partition, partition)
end

local function getSaturationEntry(listName)
  local _, _, partition = parseListName(listName)
  return getSaturationPrefix(partition) .. listName
end

local function joinRotation(listName)
  local queueName, priority = parseListName(listName)
  call('ZADD', rotationKey(queueName), getLastPosition(priority), listName)
  updateQueue(queueName)
end

-- Takes a list out of its rotation while its partition is at partition.limit.
local function saturateList(taskName, listName)
  local queueName = parseListName(listName)
  call('ZREM', rotationKey(queueName), listName)
  call('ZADD', saturatedListsKey(taskName), '0', getSaturationEntry(listName))
  updateQueue(queueName)
end

-- Calls releaseSaturatedLists with these arguments at deadline.
local function scheduleRelease(deadline, ...)
  setTimer(SATURATION_TIMER .. cmsgpack.pack(...), deadline)
end

-- Returns the saturated lists of partition, or of all partitions if it is nil, to their rotations, in bounded steps.
-- A later step continues after the entry cursor, since claims may have saturated the earlier lists again.
-- The result has the names of this step's lists.
local function releaseSaturatedLists(taskName, partition, cursor)
  local BATCH_SIZE = 250
  local key = saturatedListsKey(taskName)
  local prefix = partition and getSaturationPrefix(partition)
  local min = cursor and '(' .. cursor or prefix and '[' .. prefix or '-'
  local max = prefix and '(' .. prefix .. '\255' or '+' -- a task name never contains this byte
  local entries = call('ZRANGEBYLEX', key, min, max, 'LIMIT', '0', BATCH_SIZE)
  callVariadic('ZREM', key, entries)
  local listNames = {}
  for i, entry in ipairs(entries) do
    local _, listNameIndex = struct.unpack(SATURATION_PREFIX_FORMAT, entry)
    listNames[i] = string.sub(entry, listNameIndex)
    joinRotation(listNames[i])
  end
  if #entries == BATCH_SIZE then
    scheduleRelease(now, taskName, partition, entries[BATCH_SIZE])
  end
  return listNames
end

-- Appends the entries of tickets that are due now to a list.
local function pushReady(taskName, listName, entries)
  callVariadic('RPUSH', readyListKey(listName), entries)
  if call('HINCRBY', readyCountsKey(taskName), listName, formatInteger(#entries)) == #entries then
    call('ZADD', readyAgesKey(taskName), 'LT', formatInteger(now), listName)
    joinRotation(listName)
  end
end

-- Puts the entry of a claimed ticket back at its position in a list. dueAt is the ticket's due time.
local function returnReady(taskName, listName, entry, dueAt)
  insertInOrder(readyListKey(listName), entry)
  call('ZADD', readyAgesKey(taskName), 'LT', formatInteger(dueAt), listName)
  if call('HINCRBY', readyCountsKey(taskName), listName, '1') == 1 then
    joinRotation(listName)
  end
end

-- Subtracts count tickets from a list. An entry that was not popped becomes a tombstone.
-- Returns true if that was the last ticket, and the list is deleted.
local function removeReady(taskName, listName, count)
  if call('HINCRBY', readyCountsKey(taskName), listName, count == 1 and '-1' or formatInteger(-count)) > 0 then
    return false
  end
  local queueName = parseListName(listName)
  call('HDEL', readyCountsKey(taskName), listName)
  call('ZREM', readyAgesKey(taskName), listName)
  call('UNLINK', readyListKey(listName))
  if call('ZREM', rotationKey(queueName), listName) == 0 then
    call('ZREM', saturatedListsKey(taskName), getSaturationEntry(listName))
  end
  updateQueue(queueName)
  return true
end
