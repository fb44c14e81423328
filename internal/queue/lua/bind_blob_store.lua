-- Makes a store that of the environment, unless the current one is in use, and registers the caller as running.
--
-- ARGV[1] roleName: the caller, or '' to register nothing
-- ARGV[2] expectedId: the store to replace, or '' for none
-- ARGV[3] storeId: the caller's store, or '' for none
-- Returns 1 if storeId is now the environment's store, else 0.
-- uses: blob_store timers
local roleName = ARGV[1]
local expectedId = ARGV[2]
local storeId = ARGV[3]
local ROLE_TTL = 15000

allowWritesOverMaxmemory()
local currentId = getBlobStoreId()
if currentId ~= storeId then
  local hasBlobs = currentId ~= '' and call('HLEN', blobReferencesKey()) > 0
  if currentId ~= expectedId or hasBlobs or findOtherRole(roleName) ~= '' then
    return 0
  end
  if storeId == '' then
    call('HDEL', metadataKey(), 'blobStore')
    call('DEL', unusedBlobsKey(), unmovedResultsKey())
    clearTimer(BLOB_TIMER)
  else
    call('HSET', metadataKey(), 'blobStore', storeId)
  end
end
if roleName ~= '' then
  callVariadic('ZREM', blobStoreRolesKey(), call('ZRANGEBYSCORE', blobStoreRolesKey(), '-inf', formatInteger(now), 'LIMIT', 0, 100))
  call('ZADD', blobStoreRolesKey(), formatInteger(now + ROLE_TTL), roleName)
end
return 1
