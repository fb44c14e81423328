-- Transitions into the queued status, and the deadlines of queued tickets.
-- uses: partitions search_index

-- Returns the time at which timeoutSeconds expires, or math.huge.
local function getTimeoutDeadline(ticket)
  local hasStarted = (ticket.firstStartedAt or 0) > 0
  local timeout = hasStarted and getTask(ticket.taskName).timeout
  return timeout and ticket.firstStartedAt + timeout or math.huge
end

-- Returns the time at which a queued ticket becomes due or expires, or nil if neither can happen.
local function getNextDeadline(ticket)
  local deadline = ticket.waitReason == 'dependency' and math.huge or ticket.dueAt
  if ticket.waitReason == '' then
    deadline = deadline + (getTask(ticket.taskName).pollTimeout or math.huge)
  end
  deadline = math.min(deadline, getTimeoutDeadline(ticket))
  return deadline < math.huge and deadline or nil
end

-- Returns 'timeout' or 'expired' if it is too late for a queued ticket to start, and otherwise nil.
local function getExpiryReason(ticket)
  local pollTimeout = getTask(ticket.taskName).pollTimeout
  if now >= getTimeoutDeadline(ticket) then
    return 'timeout'
  elseif pollTimeout and ticket.waitReason == '' and now >= ticket.dueAt + pollTimeout then
    return 'expired'
  end
  return nil
end

-- Counts the task's queued tickets that have a waitReason. The other queued ones are due.
local function countWaiting(taskName, increment)
  call('HINCRBY', taskKey(taskName), 'waiting', formatInteger(increment))
end

-- A workflow run is queued in no domain. Reports whether an edit to or from a workflow has left the ticket in the wrong one.
local function hasMisplacedDomain(ticket)
  return ticket.hasOptionalFields and ticket[getTask(ticket.taskName).isWorkflow and 'domain' or 'stepDomain'] ~= ''
end

-- The ticket must be in no ready list.
local function correctDomain(ticket)
  if hasMisplacedDomain(ticket) then
    ticket.domain, ticket.stepDomain = ticket.stepDomain, ticket.domain
  end
end

-- Returns the template of new tickets. fields has their common fields, and sequence for the first.
local function newTemplate(fields, hasOptionalFields)
  fields.status = QUEUED
  fields.createdAt = now
  fields.hasOptionalFields = hasOptionalFields
  local template = setmetatable(fields, TICKET_METATABLE)
  if template.dueAt > now then
    template.waitReason = template.waitReason ~= '' and template.waitReason or 'delay'
  else
    template.dueAt = now
  end
  return template
end

-- Indexes count new tickets with the fields of template, numbered from template.sequence.
-- From jobValues[firstIndex] on, each has its ID, its request, and its input if template.hasInputValues is true.
-- template.commonFields is template packed in COMMON_FORMAT.
-- template.noPollTimeout means that the task has no pollTimeoutSeconds, which saves reading its policy.
-- Appends the tickets to keysAndValues, which the caller passes to MSET, and those that are due to entryIds,
-- which it passes to pushReady.
-- The loop determines the submit rate, so everything that is invariant is computed before it.
local function insertTickets(template, jobValues, firstIndex, count, keysAndValues, entryIds)
  local pack, format = struct.pack, string.format
  local isDue, hasInput = template.waitReason == '', template.hasInputValues
  local valuesPerJob = hasInput and 3 or 2
  local commonFields = template.commonFields
  local indexKey = unfinishedIndexKey(template.taskName)
  local deadline = not (isDue and template.noPollTimeout) and getNextDeadline(template)
  local indexEntries = (isInPartitionIndex(template) or template.labels ~= '') and {}
  local sequence = template.sequence
  local length, entryCount = #keysAndValues, #entryIds
  for i = firstIndex, firstIndex + valuesPerJob * count - 1, valuesPerJob do
    local id, request = jobValues[i], jobValues[i + 1]
    local entryId = pack(ENTRY_ID_FORMAT, sequence, id)
    local sequenceText = format('%d', sequence)
    keysAndValues[length + 1] = ticketKey(id)
    keysAndValues[length + 2] = commonFields .. pack(INDIVIDUAL_FORMAT, sequence, #request, request)
    length = length + 2
    if hasInput then
      keysAndValues[length + 1] = inputKey(id)
      keysAndValues[length + 2] = jobValues[i + 2]
      length = length + 2
    end
    call('XADD', indexKey, sequenceText, '', id)
    if deadline then
      setTimer(TICKET_TIMER .. entryId, deadline)
    end
    if isDue then
      entryCount = entryCount + 1
      entryIds[entryCount] = entryId
    end
    if indexEntries then
      indexEntries[#indexEntries + 1] = sequenceText
      indexEntries[#indexEntries + 1] = id
    end
    sequence = sequence + 1
  end
  if indexEntries then
    addToSearchIndexes(template, indexEntries)
    if isInPartitionIndex(template) then
      addToPartition(template.taskName, template.partition, indexEntries)
    end
  end
  if not isDue then
    countWaiting(template.taskName, count)
  end
end

-- Enqueues one new ticket that is due now or waits for its dependencies, and returns it.
-- Its input, if it has any, must be stored already.
local function enqueueTicket(fields)
  fields.sequence = reserveSequenceNumbers(1)
  fields.dueAt = fields.dueAt or now
  local ticket = newTemplate(fields, true)
  correctDomain(ticket)
  if ticket.partition == '' and getTask(ticket.taskName).onConflict then
    ticket.isIndexed = 1
  end
  call('SADD', taskNamesKey(), ticket.taskName)
  ticket.commonFields = packTicket(ticket, COMMON_FORMAT)
  local keysAndValues, entryIds = {}, {}
  insertTickets(ticket, { ticket.id, ticket.request }, 1, 1, keysAndValues, entryIds)
  callVariadic('MSET', nil, keysAndValues)
  if entryIds[1] then
    pushReady(ticket.taskName, getListName(ticket), entryIds)
  end
  return ticket
end

-- Queues an existing ticket again: until dueAt if it has a waitReason, and otherwise in its ready list,
-- at its previous position if keepsPosition, or else at the tail.
local function requeueTicket(ticket, keepsPosition)
  ticket.status = QUEUED
  correctDomain(ticket)
  if ticket.waitReason ~= '' then
    countWaiting(ticket.taskName, 1)
  elseif keepsPosition then
    returnReady(ticket.taskName, getListName(ticket), getListEntry(ticket), ticket.dueAt)
  else
    ticket.position = reserveSequenceNumbers(1)
    pushReady(ticket.taskName, getListName(ticket), { getListEntry(ticket) })
  end
  saveTicket(ticket)
  local deadline = getNextDeadline(ticket)
  if deadline then
    setTimer(TICKET_TIMER .. getEntryId(ticket), deadline)
  else
    clearTimer(TICKET_TIMER .. getEntryId(ticket))
  end
  notifyWatchers(ticket)
end

-- Takes a queued ticket out of its ready list, or ends its wait.
local function dequeueTicket(ticket)
  if ticket.waitReason == '' then
    removeReady(ticket.taskName, getListName(ticket), 1)
  else
    countWaiting(ticket.taskName, -1)
    ticket.waitReason = ''
  end
end
