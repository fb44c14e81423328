-- Reads the counts of the named partitions that have the most queued tickets, across tasks.
--
-- ARGV[1] maxCount: the maximum number of partitions
-- ARGV[2...] taskNames: the tasks
-- Returns { task, partition, queued tickets, running tickets } for each partition, largest first.
-- uses: partitions ranking
local maxCount = tonumber(table.remove(ARGV, 1))
local taskNames = ARGV

local reply = {}
for i, entry in ipairs(listHighestScores(taskNames, function(taskName) return partitionBacklogsKey(taskName) end, maxCount)) do
  reply[i] = { entry.taskName, entry.member, entry.score, getPartitionRunCount(entry.taskName, entry.member) }
end
return reply
