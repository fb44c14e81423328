-- Transitions into the finished statuses, and deletion.
-- uses: enqueue record outbox stats successor_depth idempotency unfinished_index graph_events failure_index

local function getFinishedIndexKey(ticket)
  return ticket.status == SUCCEEDED and succeededIndexKey(ticket.taskName) or failedIndexKey(ticket.taskName)
end

-- Deletes the output, attempts, index entry and timer of a finished ticket that is retried or deleted.
local function clearAttempts(ticket)
  if ticket.hasOptionalFields then
    removeFromSearchIndexes(ticket)
  end
  if ticket.hasDependents == 1 then
    retireResult(ticket)
  end
  clearOutput(ticket)
  call('ZREM', getFinishedIndexKey(ticket), ticket.id)
  if ticket.status == FAILED then
    call('ZREM', failureTimesKey(ticket.taskName), ticket.id)
  end
  clearTimer(TICKET_TIMER .. getEntryId(ticket))
  if ticket.attempt > 0 then
    call('DEL', attemptsKey(ticket.id))
  end
  if ticket.watched == 1 then
    releaseBlobs(call('HGET', followKey(ticket.id), 'blobs') or '')
    call('DEL', followKey(ticket.id))
  end
end

-- Appends the status, the finish time and the reason of a task's last scheduled run to its ID, for when its ticket is gone.
local function keepLastRun(ticket)
  if ticket.isScheduled == 1 and call('HGET', taskKey(ticket.taskName), 'lastRun') == ticket.id then
    call('HSET', taskKey(ticket.taskName), 'lastRun', ticket.id .. ticket.status .. formatInteger(ticket.finishedAt) .. ticket.reason)
  end
end

local function deleteTicket(ticket)
  if ticket.deleteRequested == 1 then
    recordDeletion(ticket)
  end
  clearAttempts(ticket)
  call('DEL', ticketKey(ticket.id), inputKey(ticket.id))
  if ticket.inputKind == RECORD_INPUT then
    call('SREM', largeResultsKey(), ticket.id)
  end
  if ticket.hasOptionalFields then
    releaseBlobs(listInputBlobs(ticket))
    announceDeletion(ticket)
    keepLastRun(ticket)
  end
  if ticket.idempotencyKey ~= '' then
    call('DEL', idempotencyEntryKey(ticket.taskName, ticket.idempotencyKey))
  end
  if ticket.hasAliases == 1 then
    deleteAliases(ticket.id)
  end
  deleteTaskIfUnused(ticket.taskName)
end

-- Returns a version 4 UUID that is as hard to guess as the ID of the given ticket.
local function deriveSuccessorId(ticket)
  local VERSION, VARIANT = '4', '8'
  local hash = redis.sha1hex(getEntryId(ticket))
  local hex = string.sub(hash, 1, 12) .. VERSION .. string.sub(hash, 13, 15) .. VARIANT .. string.sub(hash, 16, 30)
  local id = string.gsub(hex, '..', function(digits) return string.char(tonumber(digits, 16)) end)
  return id
end

-- Enqueues the onEnd or onError task, with the ticket's record as its input.
-- The successor inherits the priority, the partition and the labels, and the domain if any group serves the task in it. Returns its ID.
local function enqueueSuccessor(ticket, taskName)
  local MAX_STREAM_BYTES = 4096
  local id = deriveSuccessorId(ticket)
  local domain = ticket.domain .. ticket.stepDomain
  local isDomainServed = call('EXISTS', queueGroupsKey(getQueueName(taskName, domain))) == 1
  call('SET', inputKey(id), cmsgpack.pack(buildRecord(ticket, MAX_STREAM_BYTES)))
  if removeLargeResult(ticket) then -- the result exceeded maxmemory, and its copy can outlive the ticket
    call('SADD', largeResultsKey(), id)
  end
  local inheritedBlobs = string.match(listResultBlobs(ticket), '^ *(.-) *$')
  retainBlobs(inheritedBlobs, 1)
  enqueueTicket({
    id = id, taskName = taskName, domain = isDomainServed and domain or '', parent = ticket.id, parentTask = ticket.taskName,
    priority = ticket.priority, partition = ticket.partition, labels = ticket.labels, inheritedBlobs = inheritedBlobs,
    request = formatInteger(getSuccessorDepth(ticket) + 1),
    keepRecord = 1, watched = 0, inputKind = RECORD_INPUT, ttl = getRunOrSelf(ticket).ttl,
  })
  return id
end

local function getExpiryTime(ticket)
  return ticket.finishedAt + ticket.ttl
end

-- Stores finished tickets of one task until their TTL ends. They must all have succeeded, or all have failed.
local function retainTickets(tickets)
  local hasHistory = isHistoryEnabled()
  local indexEntries, expiring = {}, {}
  for i = 1, #tickets do
    local ticket = tickets[i]
    if hasHistory then
      recordCompletion(ticket)
    end
    local hasResult = ticket.out + ticket.err + ticket.hasMessage > 0
    if hasResult and getStoredOutputSize(ticket) + getMessageSize(ticket) > SMALL_RESULT_BYTES then
      compactOutput(ticket)
      addLargeResult(ticket)
    end
    indexEntries[2 * i - 1], indexEntries[2 * i] = ticket.sequenceText, ticket.id
    if ticket.ttl < 0 then
      clearTimer(TICKET_TIMER .. getEntryId(ticket))
    else
      expiring[#expiring + 1] = ticket
    end
  end
  saveTickets(tickets)
  callVariadic('ZADD', getFinishedIndexKey(tickets[1]), indexEntries)
  setTicketTimers(expiring, getExpiryTime)
  if tickets[1].status == FAILED then
    for i = 1, #tickets do
      addToFailureIndex(tickets[i])
    end
  end
end

-- Finishes tickets of one task that are neither running nor queued. All have the same reason, which is '' for success.
-- With skipSuccessor, their onEnd or onError task is not enqueued.
local function finalizeTickets(tickets, skipSuccessor)
  local taskName, reason = tickets[1].taskName, tickets[1].reason
  local succeeded = reason == ''
  local increments, sequences = {}, {}
  for i = 1, #tickets do
    local ticket = tickets[i]
    ticket.status = succeeded and SUCCEEDED or FAILED
    if ticket.finishedAt == 0 then
      ticket.finishedAt = now
    end
    countAttempt(increments, ticket)
    countOutcome(increments, ticket)
    ticket.sequenceText = formatInteger(ticket.sequence)
    sequences[i] = ticket.sequenceText
    if ticket.hasOptionalFields then
      if isInPartitionIndex(ticket) then
        removeFromPartition(ticket)
      end
      announceFinish(ticket)
    end
  end
  incrementStats(taskName, increments)
  removeFromUnfinishedIndex(tickets, sequences)

  skipSuccessor = skipSuccessor or reason == 'superseded' or reason == 'skipped'
  local task, successorKey = getTask(taskName), succeeded and 'onEnd' or 'onError'
  local successorTaskName = not skipSuccessor and task[successorKey]
  local retained, deleted = {}, {}
  for i = 1, #tickets do
    local ticket = tickets[i]
    if successorTaskName and not (ticket.isStep == 1 and task.isDefault and task.isDefault[successorKey]) then
      local successorId = enqueueSuccessor(ticket, successorTaskName)
      if getSuccessorDepth(ticket) + 1 >= MAX_SUCCESSOR_DEPTH then
        local successor = loadTicket(successorId)
        dequeueTicket(successor)
        rejectSuccessor(successor, ticket)
        finalizeTickets({ successor }, true)
      end
    end
    local list = (ticket.deleteRequested == 1 or (succeeded and ticket.keepRecord == 0)) and deleted or retained
    list[#list + 1] = ticket
    notifyWatchers(ticket)
  end
  if retained[1] then
    retainTickets(retained)
  end
  for i = 1, #deleted do -- last, since it deletes an unregistered task that has no ticket in an index
    deleteTicket(deleted[i])
  end
end

-- Sets the reason and the error of a ticket that the queue itself ends.
local function setStopReason(ticket, reason)
  local errors = {
    cancelled = 'cancelled by request',
    timeout = 'the ticket took longer than timeoutSeconds',
    expired = 'no worker took it within pollTimeoutSeconds',
    superseded = 'superseded by a newer ticket of its partition',
  }
  ticket.reason, ticket.error = reason, errors[reason]
end

-- Fails a queued ticket. reason is one of setStopReason's.
local function finalizeQueuedTicket(ticket, reason)
  dequeueTicket(ticket)
  setStopReason(ticket, reason)
  finalizeTickets({ ticket })
end
