-- Reads a page of the results with which a run's ticket was released, and lets the run read their files.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] token: the lease token
-- ARGV[3] cursor: the index of the first dependency
-- Returns { id, name, status, reason, exit code, message, manifest range } for each, or nil if the token is stale.
-- uses: run
local id = ARGV[1]
local token = ARGV[2]
local cursor = tonumber(ARGV[3])
local PAGE_SIZE = 250
local MAX_REPLY_BYTES = 1024 * 1024

if not loadRun(id, token) then
  return nil
end
allowWritesOverMaxmemory()
local reply, replyBytes = {}, 0
for i, entry in ipairs(call('LRANGE', dependencyListKey(id), formatInteger(cursor), formatInteger(cursor + PAGE_SIZE - 1))) do
  local dependencyId, name = splitNamedId(entry)
  local sequence = tonumber(call('ZSCORE', dependencyStatesKey(id), dependencyId))
  local result, message = loadResult(getEntryId({ id = dependencyId, sequence = sequence }))
  reply[i] = { dependencyId, name, result.status, result.reason, result.exitCode, message, result.files }
  if result.files ~= '' then
    call('SADD', grantedBlobsKey(id), (string.match(result.files, BLOB_ID_PATTERN)))
  end
  replyBytes = replyBytes + getValueLength(message)
  if replyBytes > MAX_REPLY_BYTES then
    break
  end
end
return reply
