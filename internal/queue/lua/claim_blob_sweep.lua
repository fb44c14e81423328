-- Selects the one caller in each interval that sweeps the blob store.
--
-- ARGV[1] interval: the minimum time between two sweeps
-- Returns 1 to that caller, else 0.
local interval = tonumber(ARGV[1])

allowWritesOverMaxmemory()
if now < (call('HGET', metadataKey(), 'blobsSweptAt') or 0) + interval then
  return 0
end
call('HSET', metadataKey(), 'blobsSweptAt', formatInteger(now))
return 1
