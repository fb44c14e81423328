-- Reads a ticket as a job, without claiming it.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] maxBytes: see limitReply
-- Returns { job (see buildJobs), summary, message }, or nil for an unknown ticket.
-- uses: claim record reply_size
local id = ARGV[1]

local ticket = loadTicket(id)
if not ticket then
  return nil
end
return limitReply({ buildJobs({ ticket }), buildSummary(ticket), loadMessage(ticket) })
