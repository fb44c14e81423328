-- Ends the registration that bind_blob_store.lua made.
--
-- ARGV[1] roleName: the role that is stopping
local roleName = ARGV[1]

call('ZREM', blobStoreRolesKey(), roleName)
