-- The binding of an environment to its blob store (see blobstore.Verifier).

-- Returns the ID of the store, or '' if there is none.
local function getBlobStoreId()
  return call('HGET', metadataKey(), 'blobStore') or ''
end

-- Returns a running role other than roleName, or ''.
local function findOtherRole(roleName)
  local names = call('ZRANGEBYSCORE', blobStoreRolesKey(), formatInteger(now), '+inf', 'LIMIT', 0, 2)
  return (names[1] == roleName and names[2] or names[1] ~= roleName and names[1]) or ''
end
