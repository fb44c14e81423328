-- A bulk operation applies an action to the tickets that match a filter and existed when it began, in bounded steps.
-- Its caller drives it, and a timer takes over if that stops. It is stored with these fields:
--   action, filter  as advance_bulk.lua got them
--   isDryRun        true if it only counts
--   endSequence     the first sequence number that is too new
--   statusDeadline  the time after which a ticket must not have started or finished, or 0
--   cursor          where its search continues, or nil once it is complete
--   count           the number of tickets so far
-- uses: control search dedup

-- A retry keeps the order of the jobs. The other actions take dependents first, so that none is released by them.
local function getBulkDirection(action)
  return action == 'retry' and 1 or -1
end

local function newBulkOperation(action, filter, isDryRun, maxEndSequence, statusDeadline)
  local endSequence = math.min(reserveSequenceNumbers(1), maxEndSequence > 0 and maxEndSequence or MAX_SEQUENCE)
  local cursor = getBulkDirection(action) == 1 and 0 or endSequence
  return {
    action = action, filter = filter, isDryRun = isDryRun, endSequence = endSequence, statusDeadline = statusDeadline,
    cursor = cursor, count = 0,
  }
end

local function hasReachedStatusAfter(ticket, deadline)
  return deadline > 0 and ticket.status ~= QUEUED and (ticket.status == ASSIGNED and ticket.startedAt or ticket.finishedAt) > deadline
end

local function loadBulkOperation(operationId)
  local packed = call('GET', bulkOperationKey(operationId))
  return packed and cmsgpack.unpack(packed) or nil
end

-- Makes one step of an incomplete operation, and stores it. The timer makes the next one after delay.
local function advanceBulkOperation(operationId, operation, delay)
  local MAX_TICKET_COUNT = 150
  local ticketCount, repeatedCursor = 0, nil
  local cursor = searchTickets(cjson.decode(operation.filter), operation.cursor, getBulkDirection(operation.action), operation.endSequence,
    function(ticket)
      if hasReachedStatusAfter(ticket, operation.statusDeadline) then
        return false
      end
      local rejectionReason = getRejectionReason(ticket, operation.action)
      if rejectionReason == INDEXING then
        repeatedCursor = ticket.sequence - 1
      elseif not rejectionReason then
        operation.count = operation.count + 1
        if not operation.isDryRun then
          applyAction(ticket, operation.action)
          ticketCount = ticketCount + 1
        end
      end
      return repeatedCursor or ticketCount == MAX_TICKET_COUNT
    end)
  operation.cursor = repeatedCursor or cursor
  if operation.cursor and not operation.isDryRun then
    call('SET', bulkOperationKey(operationId), cmsgpack.pack(operation))
    setTimer(BULK_TIMER .. operationId, now + delay)
  else
    call('SET', bulkOperationKey(operationId), cmsgpack.pack(operation), 'EX', DEDUP_TTL_SECONDS)
    clearTimer(BULK_TIMER .. operationId)
  end
end
