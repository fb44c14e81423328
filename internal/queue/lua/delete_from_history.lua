-- Makes the history writer delete a ticket that only history has.
--
-- ARGV[1] id: the ticket ID
-- Returns nothing.
-- uses: outbox
local id = ARGV[1]

allowWritesOverMaxmemory()
enableHistory()
appendOutbox(id)
