-- The conversion of groups from format 1. The ready queues must be converted already.
-- uses: format1_fence groups

-- Converts a bounded number of the group's queues: first the active ones, in their order, and then the blocked
-- ones, which the next claim blocks again. Returns their number, which is 0 once the group is converted.
local function convertGroupQueues(groupId)
  local BATCH_SIZE = 50
  local oldActiveKey, oldQueuesKey = getFormat1Key('open:' .. groupId), getFormat1Key('group:' .. groupId)
  local queueNames = call('ZRANGE', oldActiveKey, '0', BATCH_SIZE - 1)
  if #queueNames == 0 then
    queueNames = call('SRANDMEMBER', oldQueuesKey, BATCH_SIZE)
  end
  for _, queueName in ipairs(queueNames) do
    call('ZREM', oldActiveKey, queueName)
    call('SREM', oldQueuesKey, queueName)
    call('SREM', getFormat1Key('groups:' .. queueName), groupId)
    addQueueToGroup(queueName, groupId)
  end
  call('DEL', getFormat1Key('bell:' .. groupId))
  notifyGroupIfHasWork(groupId)
  return #queueNames
end

-- Only its timer lists a group. Returns the ID of the first group in a bounded range of timers that begins at
-- rank, or nil. The second result is the rank after that group or range, or nil if the range is empty.
local function findNextGroup(rank)
  local BATCH_SIZE = 250
  local timerNames = call('ZRANGE', timersKey(), formatInteger(rank), formatInteger(rank + BATCH_SIZE - 1))
  for i, timerName in ipairs(timerNames) do
    if string.sub(timerName, 1, 1) == GROUP_TIMER then
      return string.sub(timerName, 2), rank + i
    end
  end
  return nil, timerNames[1] and rank + #timerNames
end
