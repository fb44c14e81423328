-- Replaces a ticket's result in Redis with a blob that has the stored bytes of stdout and of stderr, then the message.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] version: as read_result.lua returned it, or the lease token if the blob has the run's whole result
-- ARGV[3] blobId: the blob
-- ARGV[4] outputLimit: the number of bytes stored for each stream
-- ARGV[5] stdoutBytes: the full size of stdout
-- ARGV[6] stderrBytes: the full size of stderr
-- ARGV[7] messageBytes: the size of the message
-- ARGV[8] stderrTail: the result of readStderrTail
-- Returns 'done', 'unknown' if the result has changed, or 'upload expired'.
-- uses: output
local id = ARGV[1]
local version = ARGV[2]
local blobId = ARGV[3]
local outputLimit = tonumber(ARGV[4])
local stdoutBytes = tonumber(ARGV[5])
local stderrBytes = tonumber(ARGV[6])
local messageBytes = tonumber(ARGV[7])
local stderrTail = ARGV[8]

local ticket = loadTicket(id)
if ticket and ticket.resultBlob == blobId then
  return 'done'
elseif not ticket or ticket.resultBlob ~= '' or (version ~= ticket.token and version ~= getResultVersion(ticket)) then
  return 'unknown'
elseif not canRetainBlobs(blobId) then
  return 'upload expired'
end
allowWritesOverMaxmemory()
deleteStoredResult(ticket)
retainBlobs(blobId, 1)
ticket.resultBlob, ticket.blobMessageBytes = blobId, messageBytes
ticket.outputLimit, ticket.out, ticket.err = outputLimit, stdoutBytes, stderrBytes
if stderrTail ~= '' and not isFinished(ticket) then
  call('SET', streamKey('err', id), stderrTail)
end
saveTicket(ticket)
return 'done'
