-- Checks whether a run may read a blob.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] token: the lease token
-- ARGV[3] blobId: the blob
-- Returns 1 if the token is current and the blob is one of the ticket's inputs, and otherwise 0.
-- uses: run
local id = ARGV[1]
local token = ARGV[2]
local blobId = ARGV[3]

local ticket = loadRun(id, token)
for inputBlobId in string.gmatch(ticket and listInputBlobs(ticket) or '', BLOB_ID_PATTERN) do
  if inputBlobId == blobId then
    return 1
  end
end
return ticket and call('SISMEMBER', grantedBlobsKey(id), blobId) or 0
