-- A group is the set of ready queues that one entry of a pool's task list serves. A queue that may have
-- a ticket to start is active in each of its groups, and a group with an active queue has a wakeup pending.
-- uses: timers tasks

local WORKFLOW_GROUP = 'workflows' -- serves every workflow; a timer wakes it, and it has no workers
local RESTRICTED_QUEUE_SUFFIX = '\r' -- which no domain contains; see restrictToCurrentWorkers

-- A position orders the members of a rotation or a group: by priority, and then by turn.
local MAX_PRIORITY, TURNS_PER_PRIORITY = 100, 2 ^ 45

-- Returns the position behind all others of that priority.
local function getLastPosition(priority)
  return formatInteger((MAX_PRIORITY - priority) * TURNS_PER_PRIORITY + call('HINCRBY', metadataKey(), 'turn', '1'))
end

local function getQueueName(taskName, domain)
  return taskName .. '\n' .. domain
end

-- Returns the task name and the domain.
local function parseQueueName(queueName)
  return string.match(queueName, '^(.*)\n(.*)$')
end

-- The partition is last, because only it can contain a newline.
local function getListName(ticket)
  local domain = ticket.needsCurrentWorker == 1 and ticket.domain .. RESTRICTED_QUEUE_SUFFIX or ticket.domain
  return ticket.taskName .. '\n' .. domain .. '\n' .. formatInteger(ticket.priority) .. '\n' .. ticket.partition
end

-- Returns the queue name, the priority and the partition.
local function parseListName(listName)
  local queueName, priority, partition = string.match(listName, '^([^\n]*\n[^\n]*)\n([^\n]*)\n(.*)$')
  return queueName, tonumber(priority), partition
end

-- Wakes one idle worker, whose claim wakes the next if work is left.
local function notifyGroup(groupId)
  if groupId == WORKFLOW_GROUP then
    setTimer(WORKFLOW_TIMER, now)
  elseif call('EXISTS', wakeupListKey(groupId)) == 0 then
    call('RPUSH', wakeupListKey(groupId), 'work')
  end
end

local function hasWork(groupId)
  return call('EXISTS', activeQueuesKey(groupId), dueCallbacksKey(groupId)) > 0
end

local function notifyGroupIfHasWork(groupId)
  if hasWork(groupId) then
    notifyGroup(groupId)
  end
end

local function deactivateQueue(queueName)
  for _, groupId in ipairs(call('SMEMBERS', queueGroupsKey(queueName))) do
    call('ZREM', activeQueuesKey(groupId), queueName)
    if not hasWork(groupId) then
      call('DEL', wakeupListKey(groupId))
    end
  end
end

-- Makes the queue active at priority in its groups. It keeps its turn where it has that priority already.
local function activateQueue(queueName, priority)
  for _, groupId in ipairs(call('SMEMBERS', queueGroupsKey(queueName))) do
    local position = call('ZSCORE', activeQueuesKey(groupId), queueName)
    if not position or math.floor(position / TURNS_PER_PRIORITY) ~= MAX_PRIORITY - priority then
      call('ZADD', activeQueuesKey(groupId), getLastPosition(priority), queueName)
      notifyGroup(groupId)
    end
  end
end

-- Activates the queue at the highest priority of its rotation, or deactivates it if that is empty.
local function updateQueue(queueName)
  local listName = call('ZRANGE', rotationKey(queueName), '0', '0')[1]
  if listName then
    local _, priority = parseListName(listName)
    activateQueue(queueName, priority)
  else
    deactivateQueue(queueName)
    call('ZREM', blockedQueuesKey((parseQueueName(queueName))), queueName)
  end
end

-- Makes the group serve the queue, which becomes active if it has a ticket to start.
local function addQueueToGroup(queueName, groupId)
  call('SADD', groupQueuesKey(groupId), queueName)
  call('SADD', queueGroupsKey(queueName), groupId)
  if call('EXISTS', rotationKey(queueName)) == 1 then
    updateQueue(queueName)
  end
end

-- Makes the group serve the restricted queue of queueName, unless its workers are outdated.
local function addRestrictedQueueToGroup(queueName, groupId)
  local OUTDATED_GROUP_PATTERN = '%-outdated$' -- see protocol.OutdatedGroupSuffix
  if not string.find(groupId, OUTDATED_GROUP_PATTERN) then
    addQueueToGroup(queueName .. RESTRICTED_QUEUE_SUFFIX, groupId)
  end
end

-- Assigns a ticket that is in no ready list to the restricted queue of its task and domain, which outdated workers do
-- not serve. There it blocks none of their tickets, and is always due for the others. Groups get such queues on first use.
local function restrictToCurrentWorkers(ticket)
  local queueName = getQueueName(ticket.taskName, ticket.domain)
  ticket.needsCurrentWorker = 1
  call('HSET', metadataKey(), 'hasRestrictedQueues', '1')
  for _, groupId in ipairs(call('SMEMBERS', queueGroupsKey(queueName))) do
    addRestrictedQueueToGroup(queueName, groupId)
  end
end

local function removeQueueFromGroup(queueName, groupId)
  call('SREM', groupQueuesKey(groupId), queueName)
  call('SREM', queueGroupsKey(queueName), groupId)
  call('ZREM', activeQueuesKey(groupId), queueName)
end

-- Deactivates a queue that a claim found paused or limited, until unblockQueues.
local function blockQueue(queueName, taskName, blockedUntil)
  deactivateQueue(queueName)
  call('ZADD', blockedQueuesKey(taskName), 'NX', formatInteger(nowMicros), queueName)
  if blockedUntil then
    setTimer(LIMIT_TIMER .. taskName, blockedUntil)
  end
end

local MAX_UNBLOCKED_QUEUES = 100

-- Activates the task's blocked queues, in bounded steps. Only a claim blocks a queue, so those
-- of domains that no worker serves cost nothing.
local function unblockQueues(taskName)
  local namesAndScores = call('ZPOPMIN', blockedQueuesKey(taskName), MAX_UNBLOCKED_QUEUES)
  for i = 1, #namesAndScores, 2 do
    updateQueue(namesAndScores[i])
  end
  if #namesAndScores == 2 * MAX_UNBLOCKED_QUEUES and not getBlockReason(taskName) then
    setTimer(LIMIT_TIMER .. taskName, now)
  end
end
