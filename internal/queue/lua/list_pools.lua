-- Reads the current runs and the pool statuses of all nodes.
--
-- Returns { a flat list of each run's token and ticket ID,
-- then for each node { its ID, the time of its last heartbeat, its pool statuses as JSON,
-- a flat list of each pool's name and requested size } }.
-- uses: nodes
local reply = { call('HGETALL', runsKey()) }
local fields = call('HGETALL', poolStatusesKey())
for i = 1, #fields, 2 do
  local nodeId, poolStatuses = fields[i], fields[i + 1]
  local expiresAt = call('ZSCORE', timersKey(), NODE_TIMER .. nodeId)
  local node = loadNode(nodeId)
  local requestedSizes = {}
  for poolName, pool in pairs(node.pools) do
    requestedSizes[#requestedSizes + 1] = poolName
    -- pool.max includes an override only after the next heartbeat.
    requestedSizes[#requestedSizes + 1] = tonumber(call('HGET', poolSizeOverridesKey(nodeId), poolName) or pool.max)
  end
  reply[#reply + 1] = { nodeId, expiresAt - node.deadAfter, poolStatuses, requestedSizes }
end
return reply
