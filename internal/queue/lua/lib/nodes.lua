-- A node is a boss, or a front that has pollers. Its stored fields are:
--   joined     a sequence number that orders the bosses by the time at which they joined
--   permit     its fencing token
--   host       its host name
--   cluster    the name of its cluster, if it has one
--   deadAfter  the time without a heartbeat after which it is deleted
--   pools      pool name -> { max, share (the allocated worker count), numbers (of its live workers) }
-- Its pool statuses, which only clients read, are stored separately.
-- uses: timers

local function loadNode(nodeId)
  local packed = call('HGET', nodesKey(), nodeId)
  return packed and cmsgpack.unpack(packed)
end

-- Stores a node and its pool statuses (JSON), and restarts its expiry timer.
local function saveNode(nodeId, node, poolStatuses)
  call('HSET', nodesKey(), nodeId, cmsgpack.pack(node))
  if call('HGET', poolStatusesKey(), nodeId) ~= poolStatuses then
    call('HSET', poolStatusesKey(), nodeId, poolStatuses)
  end
  setTimer(NODE_TIMER .. nodeId, now + node.deadAfter)
end

local function deleteNode(nodeId)
  local node = loadNode(nodeId)
  if node then
    call('SREM', fencingTokensKey(), node.permit)
    call('HDEL', nodesKey(), nodeId)
    call('HDEL', poolStatusesKey(), nodeId)
    call('DEL', poolSizeOverridesKey(nodeId))
    clearTimer(NODE_TIMER .. nodeId)
  end
end
