-- Grants a lease on the next tickets. A repeated call with the same token returns the same jobs.
--
-- ARGV[1] token: the token of the new lease
-- ARGV[2] worker: the worker's name
-- ARGV[3] fencingToken: the fencing token of the worker's boss, or '' to skip the check
-- ARGV[4] groupIds: the groups to claim from, by priority, separated by spaces
-- ARGV[5] supportsPrefetch: '1' if the worker can take several tickets
-- Returns jobs (see buildJobs), 'idle' (there is none), 'fenced' (fencingToken is invalid)
-- or 'unknown group' (call register_group.lua, then claim again).
-- uses: claim
local token = ARGV[1]
local worker = ARGV[2]
local fencingToken = ARGV[3]
local groupIds = ARGV[4]
local supportsPrefetch = ARGV[5] == '1'

allowWritesOverMaxmemory()
local result = repeatClaim(token) or claimJobs(token, worker, fencingToken, groupIds, supportsPrefetch)
-- This worker may have consumed a wakeup that another worker now needs.
for groupId in string.gmatch(groupIds, '%S+') do
  notifyGroupIfHasWork(groupId)
end
return result
