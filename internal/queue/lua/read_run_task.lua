-- Reads the task of a run.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] token: the lease token
-- Returns the task's name, or nil if the token is stale.
-- uses: run
local id = ARGV[1]
local token = ARGV[2]

local ticket = loadRun(id, token)
return ticket and ticket.taskName
