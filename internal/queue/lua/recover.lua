-- Ends the runs of a worker or boss that has exited. The processes of those runs must be dead.
--
-- ARGV[1] ownerId: the worker or boss; its lease tokens begin with this ID and a slash
-- ARGV[2] startedToken: the token of the only lease of which it started a run, or '*' if any may have started
-- Returns the number of runs that were ended.
-- uses: run nodes
local ownerId = ARGV[1]
local startedToken = ARGV[2]

allowWritesOverMaxmemory()
deleteNode(ownerId)
local tokenPrefix = ownerId .. '/'
local runs = call('HGETALL', runsKey())
local recoveredCount = 0
for i = 1, #runs, 2 do
  local token, concatenatedIds = runs[i], runs[i + 1]
  if string.sub(token, 1, #tokenPrefix) == tokenPrefix then
    local tickets = loadLeasedTickets(concatenatedIds)
    for j = #tickets, 1, -1 do -- each returns to the head of its list
      if startedToken == '*' or startedToken == token then
        endLostRun(tickets[j], 'its worker died')
      else
        endRun(tickets[j], 'unstarted')
      end
    end
    recoveredCount = recoveredCount + #tickets
  end
end
return recoveredCount
