-- A remote run is one that a poll claimed. No boss supervises it, so the queue enforces its timeout.
-- After IN_PROGRESS it is postponed: it keeps its token and its concurrency slot, but no worker has it.
-- It waits until dueAt, and then in dueCallbacksKey for a poll. The fields of callbackKey are:
--   group  the group whose polls may resume the run
--   count  how often it was resumed
--   claim  the token of the claim that resumed it last
-- uses: enqueue
local POSTPONED = 'callback' -- a waitReason

-- The prefix is protocol.RemoteOwnerPrefix.
local function isRemoteToken(token)
  return string.sub(token, 1, 7) == 'remote:'
end

local function setRemoteRunTimer(ticket)
  local callbackAt = ticket.waitReason == POSTPONED and ticket.dueAt or math.huge
  local deadline = math.min(getTimeoutDeadline(ticket), callbackAt)
  if deadline < math.huge then
    setTimer(REMOTE_RUN_TIMER .. getEntryId(ticket), deadline)
  end
end

-- Detaches the run from its worker, or removes it from the due callbacks.
local function detachRemoteRun(ticket)
  local callback = call('HMGET', callbackKey(ticket.id), 'group', 'claim')
  local groupId, claimToken = callback[1], callback[2]
  call('HDEL', runsKey(), ticket.token, claimToken or ticket.token)
  if groupId then
    call('ZREM', dueCallbacksKey(groupId), ticket.id)
  end
  clearTimer(REMOTE_RUN_TIMER .. getEntryId(ticket))
  ticket.waitReason = ''
end

-- Makes a postponed run available to polls if it is due. Always saves the ticket and sets its timer.
local function enqueueCallbackIfDue(ticket)
  if ticket.waitReason == POSTPONED and now >= ticket.dueAt then
    local groupId = call('HGET', callbackKey(ticket.id), 'group')
    call('ZADD', dueCallbacksKey(groupId), formatInteger(ticket.dueAt), ticket.id)
    notifyGroup(groupId)
    ticket.waitReason = ''
  end
  saveTicket(ticket)
  setRemoteRunTimer(ticket)
end

-- Reports whether an assigned ticket is a due callback that no poll has resumed.
local function isWaitingForPoll(ticket)
  local groupId = call('HGET', callbackKey(ticket.id), 'group')
  return groupId and call('ZSCORE', dueCallbacksKey(groupId), ticket.id) ~= false
end

-- Returns the due time of the group's oldest due callback, or nil.
local function getFirstCallbackDueTime(groupId)
  return tonumber(call('ZRANGE', dueCallbacksKey(groupId), '0', '0', 'WITHSCORES')[2])
end

-- Assigns the group's oldest due callback, which must exist, to a claim, and returns its ticket.
-- The entry in runsKey makes that claim idempotent.
local function claimCallback(groupId, token, worker)
  local id = call('ZPOPMIN', dueCallbacksKey(groupId))[1]
  local ticket = loadTicket(id)
  ticket.worker = worker
  saveTicket(ticket)
  call('HSET', callbackKey(id), 'claim', token)
  call('HINCRBY', callbackKey(id), 'count', 1)
  call('HSET', runsKey(), token, id)
  return ticket
end
