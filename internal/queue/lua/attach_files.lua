-- Sets the output files of a run.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] token: the lease token
-- ARGV[3] manifestRange: the manifest of a ticket.FileSet
-- Returns 'done', 'unknown' if the token is stale, or 'upload expired'.
-- uses: run
local id = ARGV[1]
local token = ARGV[2]
local manifestRange = ARGV[3]

local ticket = loadRun(id, token)
if not ticket then
  return 'unknown'
elseif not canRetainBlobs(manifestRange) then
  return 'upload expired'
end
allowWritesOverMaxmemory()
retainBlobs(manifestRange, 1)
releaseBlobs(ticket.outputFiles)
ticket.outputFiles = manifestRange
saveTicket(ticket)
return 'done'
