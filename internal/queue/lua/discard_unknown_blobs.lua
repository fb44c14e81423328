-- Schedules the deletion of the listed blobs that nothing refers to.
--
-- ARGV[1] storeId: the store that listed them
-- ARGV[2...] blobIds: the blobs
-- uses: blob_store blobs
local storeId = ARGV[1]
local blobIds = { unpack(ARGV, 2) }

allowWritesOverMaxmemory()
if getBlobStoreId() == storeId then
  for _, blobId in ipairs(blobIds) do
    if not canRetainBlobs(blobId) then
      addBlobWork(unusedBlobsKey(), blobId)
    end
  end
end
