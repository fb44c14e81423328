-- Ends runs of one lease, except those whose token is stale, and claims the next jobs in the same call.
--
-- ARGV[1] nextToken: the token of the next lease, or '' to claim nothing
-- ARGV[2] worker: as in claim.lua
-- ARGV[3] fencingToken: as in claim.lua
-- ARGV[4] groupIds: as in claim.lua
-- ARGV[5] supportsPrefetch: as in claim.lua
-- ARGV[6] token: the lease token of the runs
-- ARGV[7] concatenatedIds: their ticket IDs, in claim order
-- ARGV[8...] for each run:
--   outcome: the values of OUTCOME_FORMAT, as packOutcome in run.go packs them
--   if its valueCount is not 0, that many values: the job's message or '', then the output chunks (see storeOutput)
-- Returns { 1 if any report was applied and otherwise 0, the result of claim.lua },
-- or 'hold' if Redis has no memory for one of the reports. The others are then applied, and nothing is claimed.
-- uses: claim admission graph
--
-- Nearly every call needs these functions:
-- preloads: formatInteger callVariadic getTask isRemoteToken loadLeasedTickets loadTickets unpackTicket releaseLease
-- preloads: finalizeTickets countAttempt countDuration countOutcome incrementStats buildOperations
-- preloads: removeFromUnfinishedIndex notifyWatchers retainTickets isHistoryEnabled getFinishedIndexKey getExpiryTime
-- preloads: saveTickets packTicket setTicketTimers requestTimerProcessing handleNewGraphEvents
-- preloads: claimJobs selectTickets parseQueueName getBlockReason selectFromQueue parseListName selectFromList
-- preloads: addToSelection removeReady startRuns saveStartedTickets packAttempt getLeaseDeadline buildJobs
local nextToken = ARGV[1]
local worker = ARGV[2]
local fencingToken = ARGV[3]
local groupIds = ARGV[4]
local supportsPrefetch = ARGV[5] == '1'
local token = ARGV[6]
local concatenatedIds = ARGV[7]
local runValues, nextIndex = ARGV, 8
local OUTCOME_FORMAT = '<I4i4I4I4I8I8I8I8I4c0I4c0I4c0I4c0'

-- Stores the result of a run. Returns HOLD, or whether the result is truncated.
local function storeResult(ticket, disposition, outputLimit, firstIndex, valueCount)
  local chunkValues = {}
  for i = 1, valueCount - 1 do
    chunkValues[i] = runValues[firstIndex + i]
  end
  local admission = storeReport(ticket, {
    outputLimit = outputLimit, chunkValues = chunkValues, firstChunkIndex = 1,
    message = valueCount > 0 and runValues[firstIndex] or '', disposition = disposition,
  })
  return admission == HOLD and HOLD or admission == TRUNCATE or (ticket.outputTruncated == KEEPS_TAIL and ticket.keepRecord ~= 0)
end

-- Reads the next run's values, and sets its outcome on ticket, which is false if it is unknown.
-- Returns its disposition, HOLD, or nil if the token is stale.
local function applyReport(ticket)
  local valueCount, exitCode, outputLimit, terminatedChildren, cpuMicros, maxRssBytes, startedAt, finishedAt,
    disposition, reason, signal, errorMessage = struct.unpack(OUTCOME_FORMAT, runValues[nextIndex])
  local firstIndex = nextIndex + 1
  nextIndex = firstIndex + valueCount
  if not (ticket and ticket.status == ASSIGNED and ticket.token == token) then
    return nil
  end
  if valueCount + ticket.out + ticket.err + ticket.hasMessage > 0 then
    local isTruncated = storeResult(ticket, disposition, outputLimit, firstIndex, valueCount)
    if isTruncated == HOLD then
      return HOLD
    elseif isTruncated then
      errorMessage = formatTruncationError(errorMessage, isAborted(ticket, disposition))
      if disposition == 'succeeded' then
        disposition, reason = 'terminal', 'maxBuffer'
      end
    end
  end
  if finishedAt > 0 then
    setRealStart(ticket, startedAt)
    ticket.finishedAt = finishedAt < ticket.startedAt and ticket.startedAt or finishedAt > now and now or finishedAt
  end
  ticket.exitCode = exitCode
  ticket.cpuMicros, ticket.maxRssBytes = cpuMicros, maxRssBytes
  if disposition ~= 'succeeded' or terminatedChildren > 0 then
    ticket.reason, ticket.error, ticket.signal, ticket.terminatedChildren = reason, errorMessage, signal, terminatedChildren
  end
  return disposition
end

local ended, succeeded, dispositions = {}, {}, {}
local isHeld = false
for _, ticket in ipairs(loadLeasedTickets(concatenatedIds)) do
  local disposition = applyReport(ticket)
  if disposition == HOLD then
    isHeld = true
  elseif disposition then
    ended[#ended + 1] = ticket
    if disposition == 'succeeded' and ticket.stopReason == '' then
      succeeded[#succeeded + 1] = ticket
    else
      dispositions[ticket] = disposition
    end
  end
end

inlineHandling = 'armed'
if ended[1] then
  releaseLease(ended)
else
  allowWritesOverMaxmemory()
end
if succeeded[1] then
  finalizeTickets(succeeded)
end
if #succeeded < #ended then
  -- The last ticket is returned first, which is the cheapest order for returnReady.
  for i = #ended, 1, -1 do
    if dispositions[ended[i]] and dispositions[ended[i]] ~= 'failed' then
      resolveUnsuccessfulRun(ended[i], dispositions[ended[i]])
    end
  end
  for _, ticket in ipairs(ended) do
    if dispositions[ticket] == 'failed' then
      resolveUnsuccessfulRun(ticket, 'failed')
    end
  end
end
handleNewGraphEvents() -- before the claim, which can then take a released dependent
if isHeld then
  return HOLD
end

local claimResult = 'idle'
if nextToken ~= '' then -- only a repeated call, which ends no run, can have claimed with nextToken
  claimResult = not ended[1] and repeatClaim(nextToken) or claimJobs(nextToken, worker, fencingToken, groupIds, supportsPrefetch)
end
return { ended[1] and 1 or 0, claimResult }
