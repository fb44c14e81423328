-- Reads the failures that finished last.
--
-- ARGV[1] maxCount: the maximum number of tickets
-- ARGV[2...] taskNames: the tasks
-- Returns the summary of each ticket, latest first.
-- uses: record ranking
local maxCount = tonumber(table.remove(ARGV, 1))
local taskNames = ARGV

local reply = {}
for i, entry in ipairs(listHighestScores(taskNames, function(taskName) return failureTimesKey(taskName) end, maxCount)) do
  reply[i] = buildSummary(loadTicket(entry.member))
end
return reply
