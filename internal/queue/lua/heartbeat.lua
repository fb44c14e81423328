-- Records the workers that a boss runs, and computes those that it should run.
--
-- ARGV[1] heartbeat: a protocol.Heartbeat without its pool statuses, as JSON
-- ARGV[2] poolStatuses: its pool statuses, as JSON
-- Returns { the fencing token, then for each pool
-- { its maximum, 1 if the cluster limits it and otherwise 0, the desired worker numbers } }.
-- uses: nodes ready_queue
local heartbeat = cjson.decode(ARGV[1])
local poolStatuses = ARGV[2]
local nodeId = heartbeat.id
local resetLimits = heartbeat.announce

allowWritesOverMaxmemory()
local cluster = { maximums = {} }
if heartbeat.cluster then
  call(resetLimits and 'HSET' or 'HSETNX', clustersKey(), heartbeat.cluster.name, cjson.encode(heartbeat.cluster))
  cluster = cjson.decode(call('HGET', clustersKey(), heartbeat.cluster.name))
end
if resetLimits then
  call('DEL', poolSizeOverridesKey(nodeId))
end

-- A boss that was presumed dead joins as a new node, so the old fencing token of its workers stays invalid.
local node = loadNode(nodeId) or { joined = reserveSequenceNumbers(1), pools = {} }
local fencingToken = nodeId .. ':' .. formatInteger(node.joined)
node.permit = fencingToken
node.host = heartbeat.host
node.cluster = cluster.name
node.deadAfter = heartbeat.deadAfter

local otherNodes = {}
local nodeFields = call('HGETALL', nodesKey())
for i = 1, #nodeFields, 2 do
  if nodeFields[i] ~= nodeId then
    otherNodes[#otherNodes + 1] = cmsgpack.unpack(nodeFields[i + 1])
  end
end

-- Divides total evenly among the candidates, and returns the part of ownCandidate.
-- What exceeds the maximum of a small candidate goes to the larger ones.
local function computeEvenAllocation(total, candidates, ownCandidate)
  table.sort(candidates, function(a, b) return a.max < b.max or (a.max == b.max and a.joined > b.joined) end)
  for i, candidate in ipairs(candidates) do
    local allocation = math.min(candidate.max, math.floor(total / (#candidates - i + 1)))
    if candidate == ownCandidate then
      return allocation
    end
    total = total - allocation
  end
end

-- Returns the number of workers that this node may run in a pool with a cluster-wide maximum.
local function computeAllocation(poolName, nodeMax, clusterMax)
  local ownCandidate = { max = nodeMax, joined = node.joined }
  local candidates = { ownCandidate }
  local allocatedToOthers, usedByOthers = 0, 0
  for _, other in ipairs(otherNodes) do
    local pool = other.cluster == node.cluster and other.pools[poolName]
    if pool then
      candidates[#candidates + 1] = { max = pool.max, joined = other.joined }
      allocatedToOthers = allocatedToOthers + pool.share
      usedByOthers = usedByOthers + math.max(pool.share, #pool.numbers)
    end
  end
  local target = cluster.rebalance and computeEvenAllocation(clusterMax, candidates, ownCandidate)
    or math.min(nodeMax, clusterMax - allocatedToOthers)
  -- An allocation grows only into capacity that the other nodes have actually released.
  local current = node.pools[poolName] and node.pools[poolName].share or 0
  return math.max(0, math.min(target, math.max(current, clusterMax - usedByOthers)))
end

-- Keeps the first running workers, and adds numbers that no boss on this host uses, up to allocation.
-- Returns the desired worker numbers, and the numbers in use, which include workers that must stop.
local function assignWorkerNumbers(pool, allocation)
  local isTaken, desired, inUse = {}, {}, {}
  for _, other in ipairs(otherNodes) do
    local otherPool = other.host == node.host and other.pools[pool.name]
    if otherPool then
      for _, number in ipairs(otherPool.numbers) do
        isTaken[number] = true
      end
    end
  end
  for i, number in ipairs(pool.running) do
    isTaken[number] = true
    inUse[i] = number
    if i <= allocation then
      desired[i] = number
    end
  end
  for _, number in ipairs(pool.stopping) do
    isTaken[number] = true
    inUse[#inUse + 1] = number
  end
  local number = 0
  while #inUse < allocation do
    number = number + 1
    if not isTaken[number] then
      inUse[#inUse + 1] = number
      desired[#desired + 1] = number
    end
  end
  return desired, inUse
end

local reply = { fencingToken }
local pools = {}
for _, pool in ipairs(heartbeat.pools) do
  local nodeMax = heartbeat.stopping and 0 or tonumber(call('HGET', poolSizeOverridesKey(nodeId), pool.name) or pool.max)
  local clusterMax = cluster.maximums[pool.name]
  local allocation = clusterMax and computeAllocation(pool.name, nodeMax, clusterMax) or nodeMax
  local desiredNumbers, numbersInUse = assignWorkerNumbers(pool, allocation)
  pools[pool.name] = { max = nodeMax, share = allocation, numbers = numbersInUse }
  reply[#reply + 1] = { nodeMax, clusterMax and 1 or 0, desiredNumbers }
  for _, groupId in ipairs(pool.groups) do
    notifyGroupIfHasWork(groupId) -- in case a worker consumed the wakeup and died
  end
end
node.pools = pools

saveNode(nodeId, node, poolStatuses)
call('SADD', fencingTokensKey(), fencingToken)
return reply
