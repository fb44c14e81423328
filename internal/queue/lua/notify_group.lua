-- Restores a wakeup that the caller popped but will not follow with a claim.
--
-- ARGV[1] groupId: the group
-- Returns nothing.
-- uses: ready_queue
local groupId = ARGV[1]

allowWritesOverMaxmemory()
notifyGroupIfHasWork(groupId)
