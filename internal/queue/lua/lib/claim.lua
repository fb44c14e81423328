-- The start of a run.
-- uses: claim_order follow
local GROUP_TTL = 10 * 60 * 1000

local function loadInput(ticket)
  if ticket.inputRange ~= '' then
    return newBlobValue(ticket.inputRange)
  end
  local input = call('GET', getInputKey(ticket)) or ''
  return ticket.inputKind == RECORD_INPUT and cmsgpack.unpack(input) or input
end

-- Returns the reply that parseJob in claim.go reads: the values that the tickets of a lease share, then six for each.
local function buildJobs(tickets)
  local first = tickets[1]
  local task = getTask(first.taskName)
  local remoteState = isRemoteToken(first.token)
    and { first.token, call('HGET', callbackKey(first.id), 'count') or 0, loadMessage(first) }
  local reply = { first.taskName, first.leaseDuration, (task.limit or task.partitionLimit) and 1 or 0, now, remoteState or '' }
  for i = 1, #tickets do
    local ticket = tickets[i]
    local length = 6 * i - 1
    reply[length + 1] = ticket.id
    reply[length + 2] = ticket.request
    reply[length + 3] = ticket.attempt
    reply[length + 4] = task.timeout and math.max(getTimeoutDeadline(ticket) - now, 1) or 0
    reply[length + 5] = ticket.inputKind ~= NO_INPUT and loadInput(ticket) or ''
    reply[length + 6] = ticket.hasOptionalFields and { ticket.inputFiles, ticket.dependencyCount, ticket.isStep } or ''
  end
  return reply
end

local function recordRateLimitedStart(taskName, task)
  local key = recentStartsKey(taskName)
  call('LPUSH', key, formatInteger(now))
  call('LTRIM', key, 0, formatInteger(task.rate - 1))
  call('PEXPIRE', key, formatInteger(task.window + 1))
end

-- Grants one lease on tickets, which are of one task and no longer in a ready list.
local function startRuns(tickets, token, worker)
  local taskName = tickets[1].taskName
  local task = getTask(taskName)
  local ids, indexEntries = {}, {}
  for i = 1, #tickets do
    local ticket = tickets[i]
    if ticket.attempt == 0 then
      ticket.firstStartedAt = now
    else
      if ticket.watched == 1 then
        retainOutput(ticket)
      end
      clearOutput(ticket)
    end
    ticket.status = ASSIGNED
    ticket.token = token
    ticket.worker = worker
    ticket.leaseSize = #tickets
    ticket.leaseDuration = task.lease
    ticket.attempt = ticket.attempt + 1
    ticket.startedAt = now
    ids[i] = ticket.id
    indexEntries[2 * i - 1], indexEntries[2 * i] = formatInteger(ticket.sequence), ticket.id
    if ticket.partition ~= '' then
      countPartitionRun(ticket, 1)
    end
  end
  saveStartedTickets(tickets)
  call('HSET', runsKey(), token, table.concat(ids))
  callVariadic('ZADD', runningIndexKey(taskName), indexEntries)
  setTicketTimers(tickets, getLeaseDeadline)
  if isRemoteToken(token) then
    setRemoteRunTimer(tickets[1])
  end
  if task.rate then
    recordRateLimitedStart(taskName, task)
  end
end

-- Keeps a group registered for as long as workers claim from it. Returns false if it is not registered.
local function refreshGroup(groupId)
  local expiresAt = call('ZSCORE', timersKey(), GROUP_TIMER .. groupId)
  if expiresAt and expiresAt - now < GROUP_TTL / 2 then
    setTimer(GROUP_TIMER .. groupId, now + GROUP_TTL)
  end
  return expiresAt ~= false
end

-- Returns the result of an earlier claim with token, and extends its lease. Returns nil if there was none.
local function repeatClaim(token)
  local claimedIds = call('HGET', runsKey(), token)
  if not claimedIds then
    return nil
  end
  local tickets = loadLeasedTickets(claimedIds)
  setTicketTimers(tickets, getLeaseDeadline)
  return buildJobs(tickets)
end

-- Takes the arguments of claim.lua, with a token that has no lease, and returns its result.
local function claimJobs(token, worker, fencingToken, groupIds, supportsPrefetch)
  if fencingToken ~= '' and call('SISMEMBER', fencingTokensKey(), fencingToken) == 0 then
    return 'fenced'
  end
  local isRemote = isRemoteToken(token)
  for groupId in string.gmatch(groupIds, '%S+') do
    local callbackDueAt = isRemote and getFirstCallbackDueTime(groupId) or nil
    local tickets = selectTickets(groupId, supportsPrefetch and not isRemote, callbackDueAt)
    if tickets[1] then
      startRuns(tickets, token, worker)
      return buildJobs(tickets)
    end
    local isRegistered = refreshGroup(groupId)
    if not isRegistered then
      return 'unknown group'
    elseif callbackDueAt then
      local resumed = claimCallback(groupId, token, worker)
      extendLease(resumed)
      return buildJobs({ resumed })
    end
  end
  return 'idle'
end
