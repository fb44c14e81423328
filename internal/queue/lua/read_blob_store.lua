-- Reads the binding to the blob store.
--
-- ARGV[1] roleName: the caller
-- Returns { the store's ID or '', the number of referenced blobs, another running role or '' }.
-- uses: blob_store
local roleName = ARGV[1]

return { getBlobStoreId(), call('HLEN', blobReferencesKey()), findOtherRole(roleName) }
