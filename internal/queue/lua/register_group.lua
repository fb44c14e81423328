-- Registers a group, and activates those of its ready queues that have tickets.
--
-- ARGV[1] groupId: the group
-- ARGV[2] domain: its domain
-- ARGV[3...] taskNames: its tasks
-- Returns nothing.
-- uses: claim
local groupId = ARGV[1]
local domain = ARGV[2]
local taskNames, firstTaskIndex = ARGV, 3

allowWritesOverMaxmemory()
local hasRestrictedQueues = call('HEXISTS', metadataKey(), 'hasRestrictedQueues') == 1
for i = firstTaskIndex, #taskNames do
  local queueName = getQueueName(taskNames[i], domain)
  addQueueToGroup(queueName, groupId)
  if hasRestrictedQueues then
    addRestrictedQueueToGroup(queueName, groupId)
  end
end
setTimer(GROUP_TIMER .. groupId, now + GROUP_TTL)
