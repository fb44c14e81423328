-- Forgets blobs that the store has deleted.
--
-- ARGV[1...] blobIds: the blobs
-- uses: blobs
local blobIds = ARGV

for _, blobId in ipairs(blobIds) do
  if call('ZSCORE', unusedBlobsKey(), blobId) ~= DELETE_AGAIN_SCORE then
    call('ZREM', unusedBlobsKey(), blobId)
  end
end
