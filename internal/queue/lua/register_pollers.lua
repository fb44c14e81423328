-- Replaces the pollers of a front. The front is stored as a node with no pools and no fencing token.
--
-- ARGV[1] frontId: the ID of the front
-- ARGV[2] ttl: the time after which the node is deleted, unless this script is called again
-- ARGV[3] poolStatuses: one protocol.PoolStatus for each poller, as a JSON array
-- Returns nothing.
-- uses: nodes
local frontId = ARGV[1]
local ttl = tonumber(ARGV[2])
local poolStatuses = ARGV[3]

allowWritesOverMaxmemory()
saveNode(frontId, { joined = 0, permit = '', host = '', pools = {}, deadAfter = ttl }, poolStatuses)
