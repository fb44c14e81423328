-- Begins a bulk operation if it is unknown, and makes one step of it.
--
-- ARGV[1] operationId: a unique ID
-- ARGV[2] action: a ticket.Action
-- ARGV[3] filter: a storedFilter (see search.go) as JSON, or '' after the first step
-- ARGV[4] isDryRun: '1' to only count the tickets
-- ARGV[5] endSequence: that of an earlier dry run, or 0
-- ARGV[6] statusDeadline: a ticket that started or finished after this time is omitted; 0 for none
-- Returns { 1 if it is complete and otherwise 0, the number of tickets so far, its endSequence },
-- or nil if it has completed too long ago.
-- uses: bulk
local operationId = ARGV[1]
local action = ARGV[2]
local filter = ARGV[3]
local isDryRun = ARGV[4] == '1'
local endSequence = tonumber(ARGV[5])
local statusDeadline = tonumber(ARGV[6])
local TAKEOVER_DELAY = 2000

allowWritesOverMaxmemory()
local operation = loadBulkOperation(operationId)
  or filter ~= '' and newBulkOperation(action, filter, isDryRun, endSequence, statusDeadline)
if operation and operation.cursor then
  advanceBulkOperation(operationId, operation, TAKEOVER_DELAY)
end
return operation and { operation.cursor and 0 or 1, operation.count, operation.endSequence }
