-- Reads a ticket's summary.
--
-- ARGV[1] id: the ticket ID
-- Returns the result of buildSummary, or nil for an unknown ticket.
-- uses: record
local id = ARGV[1]

local ticket = loadTicket(id)
return ticket and buildSummary(ticket)
