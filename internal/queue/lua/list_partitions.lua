-- Reads the counts of a task's partitions that have the largest backlogs.
--
-- ARGV[1] taskName: the task
-- ARGV[2] maxCount: the maximum number of named partitions
-- Returns { partition, queued tickets, running tickets } for the empty partition, and then for each named one.
-- uses: partitions
local taskName = ARGV[1]
local maxCount = tonumber(ARGV[2])

local unpartitionedCount = call('XLEN', unfinishedIndexKey(taskName)) - (call('HGET', taskKey(taskName), 'partitioned') or 0)
local runCount = getPartitionRunCount(taskName, '')
local reply = { { '', unpartitionedCount - runCount, runCount } }
local backlogs = call('ZREVRANGE', partitionBacklogsKey(taskName), 0, maxCount - 1, 'WITHSCORES')
for i = 1, #backlogs, 2 do
  local partition = backlogs[i]
  reply[#reply + 1] = { partition, tonumber(backlogs[i + 1]), getPartitionRunCount(taskName, partition) }
end
return reply
