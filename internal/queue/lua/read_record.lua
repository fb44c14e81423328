-- Reads a ticket's record.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] watch: '1' to have its later changes published, and to omit its output while it is unfinished
-- ARGV[3] maxBytes: see limitReply
-- Returns { record, block reason }, or nil for an unknown ticket.
-- uses: inspection reply_size
local id = ARGV[1]
local watch = ARGV[2] == '1'

local ticket = loadAndWatchTicket(id, watch)
if not ticket then
  return nil
end
local omitOutput = watch and ticket.finishedAt == 0
return limitReply(attachBlockReason(ticket, omitOutput and buildSummary(ticket) or buildRecord(ticket)))
