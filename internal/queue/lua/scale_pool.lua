-- Overrides a pool's maximum size on every boss that has the pool.
--
-- ARGV[1] poolName: the pool
-- ARGV[2] size: the number of workers
-- ARGV[3] host: only the bosses of this host are affected; '' for all hosts
-- ARGV[4] bossId: only the boss with this node ID is affected; '' for all bosses
-- Returns 'done', or 'unknown' if no boss matches.
local poolName = ARGV[1]
local size = ARGV[2]
local host = ARGV[3]
local bossId = ARGV[4]

allowWritesOverMaxmemory()
local result = 'unknown'
local fields = call('HGETALL', nodesKey())
for i = 1, #fields, 2 do
  local nodeId, node = fields[i], cmsgpack.unpack(fields[i + 1])
  if node.pools[poolName] and (host == '' or host == node.host) and (bossId == '' or bossId == nodeId) then
    call('HSET', poolSizeOverridesKey(nodeId), poolName, size)
    result = 'done'
  end
end
return result
