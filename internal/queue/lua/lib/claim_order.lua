-- The selection of tickets for a claim: by priority, then round-robin over the group's queues, then
-- round-robin over the queue's partitions, then first in, first out.
-- A selection has these fields:
--   tickets       those selected so far, all of one queue and priority
--   capacity      the maximum number of tickets
--   byteBudget    the bytes of requests and input that further tickets may have
--   discardBudget the work that it may still spend on tombstones, expired tickets and blocked lists
--   dueBy         nil, or the latest due time of a ticket that it may take
-- uses: conflicts
local MAX_RESERVED_BYTES = 1024 * 1024
local DISCARD_BUDGET, FINALIZATION_COST = 500, 5

-- Fails a popped ticket that must not start, and returns whether it did. After downtime or during
-- a long supersession, a claim can precede process_timers.lua.
local function finalizeIfObsolete(ticket, task)
  local supersession = task.onConflict and loadSupersession(ticket.taskName, ticket.partition)
  local reason = getExpiryReason(ticket)
  if supersession and ticket.sequence >= supersession.cursor and ticket.sequence < supersession.sequence then
    ticket.supersededBy, reason = supersession.id, 'superseded'
  end
  if reason then
    finalizeQueuedTicket(ticket, reason)
  end
  return reason ~= nil
end

-- Adds ticket to selection, or closes the selection if the ticket cannot join it. Returns whether it was added.
local function addToSelection(selection, ticket)
  local tickets = selection.tickets
  -- One fatal job must not use up the retries of others, and the blob store must not delay them.
  local isAlone = ticket.hasOptionalFields and (ticket.lossCount > 0 or ticket.inputRange ~= '' or ticket.inheritedBlobs ~= '')
  if selection.capacity > 1 then
    local inputBytes = ticket.inputKind ~= NO_INPUT and call('STRLEN', getInputKey(ticket)) or 0
    selection.byteBudget = selection.byteBudget - #ticket.request - inputBytes
  end
  if (tickets[1] and (isAlone or selection.byteBudget < 0)) or (selection.dueBy and ticket.dueAt > selection.dueBy) then
    selection.capacity = #tickets
    return false
  end
  tickets[#tickets + 1] = ticket
  if isAlone then
    selection.capacity = 1
  end
  return true
end

-- Pops up to count entries of a list, and adds their tickets to selection. Returns the number added.
local function selectFromList(selection, task, listName, count)
  local entryIds = call('LPOP', readyListKey(listName), count == 1 and '1' or formatInteger(count))
  local ids, sequences = {}, {}
  for i = 1, #entryIds do
    sequences[i], ids[i] = struct.unpack(ENTRY_ID_FORMAT, entryIds[i])
  end
  local canBeObsolete = task.onConflict or task.pollTimeout or task.timeout
  local tickets = loadTickets(ids)
  local addedCount, unusedEntryIds = 0, {}
  for i = 1, #entryIds do
    local ticket = tickets[i]
    local isTombstone = not ticket or ticket.status ~= QUEUED or ticket.sequence ~= sequences[i]
      or (ticket.hasOptionalFields and ticket.position > 0 and getListEntry(ticket) ~= entryIds[i]) -- it has moved to another list
    if isTombstone then
      selection.discardBudget = selection.discardBudget - 1
    elseif canBeObsolete and finalizeIfObsolete(ticket, task) then
      selection.discardBudget = selection.discardBudget - FINALIZATION_COST
    elseif #selection.tickets < selection.capacity and addToSelection(selection, ticket) then
      addedCount = addedCount + 1
    else
      table.insert(unusedEntryIds, 1, entryIds[i])
    end
  end
  if unusedEntryIds[1] then
    callVariadic('LPUSH', readyListKey(listName), unusedEntryIds)
  end
  return addedCount
end

-- Serves one turn of the queue's first list, if it has the priority of selection. Otherwise it closes the selection.
local function selectFromQueue(selection, queueName, taskName)
  local firstTwoLists = call('ZRANGE', rotationKey(queueName), '0', '1')
  local listName, nextListName = firstTwoLists[1], firstTwoLists[2]
  local tickets = selection.tickets
  local priority, partition
  if listName then
    priority, partition = select(2, parseListName(listName))
  end
  if tickets[1] and priority ~= tickets[1].priority then
    selection.capacity = #tickets
    return
  end
  local task = getTask(taskName)
  if task.partitionLimit and not acquirePartitionSlot(taskName, partition, select(2, parseQueueName(queueName))) then
    saturateList(taskName, listName)
    selection.discardBudget = selection.discardBudget - 1
    return
  end
  local sharesPriority = nextListName and select(2, parseListName(nextListName)) == priority
  local addedCount = selectFromList(selection, task, listName, sharesPriority and 1 or selection.capacity - #tickets)
  if addedCount > 0 then
    local isDeleted = removeReady(taskName, listName, addedCount)
    if sharesPriority and not isDeleted then
      call('ZADD', rotationKey(queueName), getLastPosition(priority), listName)
    end
  end
end

-- Takes the next tickets of the group out of their ready lists, and returns them in claim order. It blocks the
-- queues that cannot start one. With supportsPrefetch, it takes up to the task's prefetch.
local function selectTickets(groupId, supportsPrefetch, dueBy)
  local activeKey = activeQueuesKey(groupId)
  local tickets = {}
  local selection = { tickets = tickets, capacity = 1, byteBudget = MAX_RESERVED_BYTES, discardBudget = DISCARD_BUDGET, dueBy = dueBy }
  while not tickets[1] and selection.capacity > 0 and selection.discardBudget > 0 do
    local firstTwoQueues = call('ZRANGE', activeKey, '0', '1')
    local queueName = firstTwoQueues[1]
    if not queueName then
      break
    end
    local taskName, domain = parseQueueName(queueName)
    local blockReason, blockedUntil = getBlockReason(taskName, domain)
    if blockReason then
      blockQueue(queueName, taskName, blockedUntil)
      selection.discardBudget = selection.discardBudget - 1
    else
      selection.capacity = supportsPrefetch and getTask(taskName).prefetch or 1
      selection.byteBudget = MAX_RESERVED_BYTES
      repeat
        selectFromQueue(selection, queueName, taskName)
      until not tickets[1] or #tickets >= selection.capacity or selection.discardBudget <= 0
      if tickets[1] and firstTwoQueues[2] then -- GT leaves a queue alone that has dropped to a lower priority
        call('ZADD', activeKey, 'XX', 'GT', getLastPosition(tickets[1].priority), queueName)
      end
    end
  end
  return tickets
end
