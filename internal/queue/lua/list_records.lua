-- Reads one step of a page of tickets, newest first.
--
-- ARGV[1] filter: a storedFilter (see search.go) as JSON
-- ARGV[2] cursor: only tickets with a lower sequence number are returned
-- ARGV[3] pageSize: the maximum number of tickets
-- ARGV[4] maxRequestBytes: the size of the tickets' requests at which it stops
-- Returns { the next cursor or 0 at the end, then { summary, block reason } for each ticket }.
-- uses: inspection search
local filter = cjson.decode(ARGV[1])
local cursor = tonumber(ARGV[2])
local pageSize = tonumber(ARGV[3])
local maxRequestBytes = tonumber(ARGV[4])

local reply, requestBytes = { 0 }, 0
local nextCursor = searchTickets(filter, cursor, -1, MAX_SEQUENCE, function(ticket)
  reply[#reply + 1] = attachBlockReason(ticket, buildSummary(ticket))
  requestBytes = requestBytes + #ticket.request
  return #reply > pageSize or requestBytes >= maxRequestBytes
end)
reply[1] = nextCursor or 0
return reply
