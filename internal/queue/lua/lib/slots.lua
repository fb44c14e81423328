-- The fair use of a limit that several domains share. The only free slot is briefly reserved for the domain whose next ticket
-- has the highest priority and is the oldest. Otherwise the worker that freed it would always take it for its own domain.
-- uses: partitions

local function getReservationDeadline()
  local RESERVATION_TTL = 100
  return now + RESERVATION_TTL
end

-- Returns the domain that gets the slot, among those of listNames, or nil if none of the lists exists.
local function selectDomain(listNames)
  local selectedDomain
  local highestPriority, oldestSequence = -math.huge, math.huge
  for _, listName in ipairs(listNames) do
    local firstEntryId = call('LINDEX', readyListKey(listName), '0')
    if firstEntryId then
      local queueName, priority = parseListName(listName)
      local sequence = struct.unpack(ENTRY_ID_FORMAT, firstEntryId)
      if priority > highestPriority or (priority == highestPriority and sequence < oldestSequence) then
        selectedDomain, highestPriority, oldestSequence = select(2, parseQueueName(queueName)), priority, sequence
      end
    end
  end
  return selectedDomain
end

-- Reserves the only free slot of concurrentExecLimit for ownQueueName or one of the task's blocked queues.
local function reserveSlot(taskName, ownQueueName)
  local queueNames = call('ZRANGE', blockedQueuesKey(taskName), '0', MAX_UNBLOCKED_QUEUES - 1)
  local listNames = {}
  if queueNames[2] or (queueNames[1] and queueNames[1] ~= ownQueueName) then
    queueNames[#queueNames + 1] = ownQueueName
    for _, queueName in ipairs(queueNames) do
      if call('EXISTS', queueGroupsKey(queueName)) == 1 then
        listNames[#listNames + 1] = call('ZRANGE', rotationKey(queueName), '0', '0')[1]
      end
    end
  end
  local domain = selectDomain(listNames)
  if domain then
    call('HSET', taskKey(taskName), 'reservedDomain', domain, 'reservedUntil', formatInteger(getReservationDeadline()))
  else
    call('HDEL', taskKey(taskName), 'reservedDomain', 'reservedUntil')
  end
end

-- Offers the slot of partition.limit that ticket has freed to the partition's saturated lists.
local function releasePartitionSlot(ticket)
  local taskName, partition = ticket.taskName, ticket.partition
  local listNames = releaseSaturatedLists(taskName, partition)
  local ownQueueName = getQueueName(taskName, ticket.domain)
  for _, listName in ipairs(listNames) do
    if parseListName(listName) ~= ownQueueName then
      listNames[#listNames + 1] = getListName(ticket)
      local reservation = cmsgpack.pack(selectDomain(listNames), getReservationDeadline())
      call('SET', partitionReservationKey(taskName, partition), reservation, 'EX', '1')
      return
    end
  end
end

-- Returns whether partition.limit lets a ticket of partition start in domain. That consumes the domain's reservation.
local function acquirePartitionSlot(taskName, partition, domain)
  local freeSlots = getTask(taskName).partitionLimit - getPartitionRunCount(taskName, partition)
  local key = partitionReservationKey(taskName, partition)
  local reservation = freeSlots > 0 and call('GET', key)
  if reservation then
    local reservedDomain, reservedUntil = cmsgpack.unpack(reservation)
    if reservedDomain == domain then
      call('DEL', key)
    elseif freeSlots == 1 and now < reservedUntil then
      scheduleRelease(reservedUntil, taskName, partition)
      return false
    end
  end
  return freeSlots > 0
end
