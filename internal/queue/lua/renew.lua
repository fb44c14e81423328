-- Extends a lease and stores the run's new output and message.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] token: the lease token
-- ARGV[3] holdSupport: '1' if the worker knows that 'hold' extends the lease, '2' if it can also send its output to the blob store at the end, else '0'
-- ARGV[4] startedAt: the real start of a prefetched run, or 0
-- ARGV[5] liveMessage: the run's new message, or ''
-- ARGV[6] outputLimit: the number of bytes to store for each stream
-- ARGV[7...] the output chunks (see storeOutput)
-- Returns the reason why the run must stop ('lost' if the token is stale, 'cancelled' or 'superseded'), or else
-- 'hold' if Redis has no memory for the output or the message, or ''.
-- uses: admission
local id = ARGV[1]
local token = ARGV[2]
local holdSupport = ARGV[3]
local startedAt = tonumber(ARGV[4])
local liveMessage = ARGV[5]
local outputLimit = tonumber(ARGV[6])
local chunkValues, firstChunkIndex = ARGV, 7

local ticket = loadRun(id, token)
if not ticket then
  return 'lost'
end
-- A live message is admitted apart from the output, because it must never cause a truncation.
local isMessageHeld = #liveMessage > SMALL_RESULT_BYTES and isOverMaxmemory()
local admission = storeReport(ticket, {
  outputLimit = outputLimit, chunkValues = chunkValues, firstChunkIndex = firstChunkIndex,
  message = '', isRunning = true, needsAcknowledgement = holdSupport == '0', canWaitForFinish = holdSupport == '2',
})
if admission == HOLD then
  return HOLD
end
local hasNewMessage = liveMessage ~= '' and not isMessageHeld and ticket.resultBlob == ''
if hasNewMessage then
  storeMessage(ticket, liveMessage)
end
if hasNewMessage or #chunkValues >= firstChunkIndex or startedAt > ticket.startedAt then
  setRealStart(ticket, startedAt)
  saveTicket(ticket)
  notifyWatchers(ticket)
end
extendLease(ticket)
return isMessageHeld and ticket.stopReason == '' and HOLD or ticket.stopReason
