-- The index and the counts of a task's partitions. Tickets without a partition pay for none of them: the counts
-- of the empty partition are the task's less those of the named ones, and it is indexed only under onConflict.
-- uses: ready_queue

local function isInPartitionIndex(ticket)
  return ticket.partition ~= '' or ticket.isIndexed == 1
end

-- Registers new queued tickets. sequencesAndIds alternates their sequence numbers and IDs.
local function addToPartition(taskName, partition, sequencesAndIds)
  callVariadic('ZADD', partitionIndexKey(taskName, partition), sequencesAndIds)
  if partition ~= '' then
    local count = formatInteger(#sequencesAndIds / 2)
    call('ZINCRBY', partitionBacklogsKey(taskName), count, partition)
    call('HINCRBY', taskKey(taskName), 'partitioned', count)
  end
end

-- Unregisters a ticket that is finishing. Its run, if it had one, must have been subtracted.
local function removeFromPartition(ticket)
  local taskName, partition = ticket.taskName, ticket.partition
  local indexKey = partitionIndexKey(taskName, partition)
  call('ZREM', indexKey, ticket.id)
  if partition == '' then
    return
  elseif call('EXISTS', indexKey) == 1 then
    call('ZINCRBY', partitionBacklogsKey(taskName), '-1', partition)
  else
    call('ZREM', partitionBacklogsKey(taskName), partition)
  end
  call('HINCRBY', taskKey(taskName), 'partitioned', '-1')
end

-- Counts a ticket of a named partition as running (increment 1), or as queued again (-1).
local function countPartitionRun(ticket, increment)
  local key = partitionRunCountsKey(ticket.taskName)
  for _, field in ipairs({ ticket.partition, '' }) do
    if call('HINCRBY', key, field, formatInteger(increment)) == 0 then
      call('HDEL', key, field)
    end
  end
  call('ZINCRBY', partitionBacklogsKey(ticket.taskName), formatInteger(-increment), ticket.partition)
end

local function getPartitionRunCount(taskName, partition)
  local count = tonumber(call('HGET', partitionRunCountsKey(taskName), partition) or 0)
  return partition ~= '' and count or call('ZCARD', runningIndexKey(taskName)) - count
end

local function isPartitionSaturated(taskName, partition)
  local limit = getTask(taskName).partitionLimit
  return limit and getPartitionRunCount(taskName, partition) >= limit
end
