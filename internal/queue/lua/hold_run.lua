-- Extends the lease of a run that waits for the blob store, and excludes that wait from timeoutSeconds.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] token: the lease token
-- Returns the duration of the lease, or 0 if the token is stale.
-- uses: admission
local id = ARGV[1]
local token = ARGV[2]

local ticket = loadRun(id, token)
if ticket then
  allowWritesOverMaxmemory()
  suspendTimeout(ticket)
  for _, leasedTicket in ipairs(ticket.leaseSize > 1 and loadLeasedTickets(call('HGET', runsKey(), token)) or { ticket }) do
    extendLease(leasedTicket)
  end
end
return ticket and ticket.leaseDuration or 0
