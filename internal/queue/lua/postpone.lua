-- Stores the progress of a remote run, and makes the run available to polls again after a delay.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] token: the lease token
-- ARGV[3] groupId: the group whose polls may resume the run
-- ARGV[4] delay: the delay
-- ARGV[5] message: the job's message, or ''
-- ARGV[6] outputLimit: the number of bytes to store for each stream
-- ARGV[7...] the output chunks (see storeOutput)
-- Returns 1, or 0 if the token is stale, or 'hold' if Redis has no memory for the progress.
-- uses: admission
local id = ARGV[1]
local token = ARGV[2]
local groupId = ARGV[3]
local delay = tonumber(ARGV[4])
local message = ARGV[5]
local outputLimit = tonumber(ARGV[6])
local chunkValues, firstChunkIndex = ARGV, 7

local ticket = loadRun(id, token)
if not ticket then
  return 0
end
local admission = storeReport(ticket, {
  outputLimit = outputLimit, chunkValues = chunkValues, firstChunkIndex = firstChunkIndex, message = message,
})
if admission == HOLD then
  return HOLD
end
detachRemoteRun(ticket)
local addedFieldCount = call('HSET', callbackKey(id), 'group', groupId)
if addedFieldCount == 1 then
  -- The first postponement counts the wait time, because it overwrites dueAt.
  local increments = {}
  countDuration(increments, WAIT_HISTOGRAM, ticket.startedAt - ticket.dueAt)
  incrementStats(ticket.taskName, increments)
end
ticket.waitReason = POSTPONED
ticket.dueAt = now + delay
enqueueCallbackIfDue(ticket)
extendLease(ticket)
notifyWatchers(ticket)
return 1
