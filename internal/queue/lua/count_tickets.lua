-- Counts one step of the tickets that match a filter.
--
-- ARGV[1] filter: a storedFilter (see search.go) as JSON
-- ARGV[2] cursor: only tickets with a lower sequence number are counted
-- Returns { the next cursor or 0 at the end, then the count of each of ticket.Statuses }.
-- uses: search
local filter = cjson.decode(ARGV[1])
local cursor = tonumber(ARGV[2])

local counts = {}
local nextCursor = searchTickets(filter, cursor, -1, MAX_SEQUENCE, function(ticket)
  counts[ticket.status] = (counts[ticket.status] or 0) + 1
end)
return { nextCursor or 0, counts[QUEUED] or 0, counts[ASSIGNED] or 0, counts[SUCCEEDED] or 0, counts[FAILED] or 0 }
