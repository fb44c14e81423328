-- Pauses or resumes a task.
--
-- ARGV[1] taskName: the task
-- ARGV[2] paused: '1' to pause it, '0' to resume it
-- Returns 'done' or 'unknown'.
-- uses: tasks ready_queue
local taskName = ARGV[1]
local paused = ARGV[2] == '1'

if call('SISMEMBER', taskNamesKey(), taskName) == 0 then
  return 'unknown'
end
allowWritesOverMaxmemory()
if paused then
  call('HSET', taskKey(taskName), 'paused', '1')
else
  call('HDEL', taskKey(taskName), 'paused')
  unblockQueues(taskName)
  deleteTaskIfUnused(taskName)
end
return 'done'
