-- Reads the manifest of a ticket's output files.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] maxBytes: see limitReply
-- Returns { the manifest, its range }, both empty if there are no files, or nil for an unknown ticket.
-- uses: blobs reply_size
local id = ARGV[1]

local ticket = loadTicket(id)
return ticket and limitReply({ newBlobValue(ticket.outputFiles), ticket.outputFiles })
