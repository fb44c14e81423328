-- Reads the result that Redis has of a run or of a finished ticket, so that the caller can move it to the blob store.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] token: the lease token, or '' for a finished ticket
-- ARGV[3] disposition: the protocol.Disposition with which the run will end
-- Returns { version for attach_result.lua, 1 if the run must stop, lease duration, output limit or 0 if there is no
-- output yet, stdout, stderr, message }, or nil if there is nothing to move.
-- uses: run
local id = ARGV[1]
local token = ARGV[2]
local disposition = ARGV[3]

local ticket = loadTicket(id)
local isMovable = ticket and ticket.token == token and isFinished(ticket) == (token == '')
  and ticket.resultBlob == '' and ticket.outputTruncated == 0
if not isMovable then
  if token == '' then
    call('ZREM', unmovedResultsKey(), id)
  end
  return nil
elseif disposition == 'succeeded' and ticket.keepRecord == 0 and ticket.stopReason == '' and not getTask(ticket.taskName).onEnd then
  return nil -- finish.lua deletes it
end
local isMessageLive = token ~= '' and not isRemoteToken(token) -- the run's report replaces it
return {
  getResultVersion(ticket), ticket.stopReason ~= '' and 1 or 0, ticket.leaseDuration,
  ticket.out + ticket.err > 0 and ticket.outputLimit or 0,
  readStream(ticket, 'out', 0), readStream(ticket, 'err', 0), isMessageLive and '' or loadMessage(ticket),
}
