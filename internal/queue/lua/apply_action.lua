-- Cancels, retries or deletes a ticket.
--
-- ARGV[1] requestId: a unique ID, for deduplication
-- ARGV[2] id: the ticket ID
-- ARGV[3] action: a ticket.Action
-- Returns 'done', 'stopping' (it is still running), 'unknown', or a result of getRejectionReason.
-- uses: control dedup
local requestId = ARGV[1]
local id = ARGV[2]
local action = ARGV[3]

if isDuplicateRequest(requestId) then
  return 'done'
end
local ticket = loadTicket(id)
if not ticket then
  return 'unknown'
end
allowWritesOverMaxmemory()
local isCancelledAlready = action == 'cancel' and isFinished(ticket) and ticket.reason == 'cancelled'
if not isCancelledAlready then
  local rejectionReason = getRejectionReason(ticket, action)
  if rejectionReason then
    return rejectionReason
  end
  inlineHandling = 'armed'
  local isComplete = applyAction(ticket, action)
  handleNewGraphEvents()
  if not isComplete then
    return 'stopping'
  end
end
markRequestCompleted(requestId)
return 'done'
