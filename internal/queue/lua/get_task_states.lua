-- Reads the state of tasks.
--
-- ARGV[1...] taskNames: the tasks
-- Returns for each task { 1 if it is paused, its conflicting sources (one a line), its skipped
-- scheduled runs, and its counts of queued, running, succeeded and failed tickets, the time of its
-- next scheduled run or 0, the result of buildLastRun, and the size of its failure index }.
-- uses: schedules
local taskNames = ARGV

-- Returns { ID, status, finish time or 0, reason }, or an empty list. lastRun is an ID, which keepLastRun may have extended.
local function buildLastRun(lastRun)
  if #lastRun > ID_BYTES then
    return { string.sub(lastRun, 1, ID_BYTES), string.match(lastRun, '^(.)(%d+)(%a*)$', ID_BYTES + 1) }
  end
  local ticket = lastRun ~= '' and loadTicket(lastRun)
  return ticket and { ticket.id, ticket.status, ticket.finishedAt, ticket.reason } or {}
end

local states = {}
for i, taskName in ipairs(taskNames) do
  local fields = call('HMGET', taskKey(taskName), 'paused', 'conflict', 'skipped', 'lastRun', 'scheduled')
  local paused, conflictingSources, skippedRuns = fields[1] or 0, fields[2] or '', fields[3] or 0
  local runningCount = call('ZCARD', runningIndexKey(taskName))
  local queuedCount = call('XLEN', unfinishedIndexKey(taskName)) - runningCount
  states[i] = {
    paused, conflictingSources, skippedRuns, queuedCount, runningCount,
    call('ZCARD', succeededIndexKey(taskName)), call('ZCARD', failedIndexKey(taskName)),
    (select(2, loadSchedule(taskName))), buildLastRun(fields[4] or fields[5] or ''), call('ZCARD', failureTimesKey(taskName)),
  }
end
return states
