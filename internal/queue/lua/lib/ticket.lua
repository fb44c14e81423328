-- Ticket serialization. A ticket is one packed string of three parts, the last of which is absent until the ticket
-- starts or finishes. Version, status and task come first, for readers that need no more.
local TICKET_VERSION = 2
local QUEUED, ASSIGNED, SUCCEEDED, FAILED = 'q', 'a', 'e', 'x'
local NO_INPUT, BYTES_INPUT, RECORD_INPUT = 0, 1, 2
local COMMON_FORMAT = '<Bc1sBBBI6I6i6I3c0' -- the fields that the tickets of one job group share
local INDIVIDUAL_FORMAT = '<dI3c0'
local ATTEMPT_FORMAT = '<I4ssI2I6I6I6I6i4I6I6I6I6I4'
local QUEUED_FORMAT = COMMON_FORMAT .. INDIVIDUAL_FORMAT
local STARTED_FORMAT = QUEUED_FORMAT .. ATTEMPT_FORMAT
local ENTRY_ID_FORMAT = '>I8c16'
local ID_BYTES = 16

-- The optional fields and their defaults. Those with another value are stored as a MessagePack map, so a
-- new field needs only a line here, and costs other tickets nothing. Flags are 0 or 1; otherwise 0 and '' mean none.
local OPTIONAL_FIELDS = {
  domain = '',
  priority = 0,
  partition = '',
  labels = '', -- KEY=VALUE pairs, separated by newlines
  isIndexed = 0, -- flag: it has no partition, but is in partitionIndexKey
  waitReason = '', -- why it is not ready although queued ('delay', 'retry', 'storage' or 'dependency'), or 'callback'
  idempotencyKey = '',
  hasAliases = 0, -- flag: see aliasesKey
  failureCount = 0,
  lossCount = 0,
  stopReason = '', -- overrides the reason that the worker reports
  supersededBy = '',
  coalescedBy = '', -- the ticket that arrived during its run, and supersedes it if it would be queued again
  position = 0, -- in its ready list, if that is not its sequence number; see getListEntry
  needsCurrentWorker = 0, -- flag: an outdated worker has claimed it; see restrictToCurrentWorkers
  deleteRequested = 0, -- flag: the ticket is deleted when it finishes
  reason = '',
  error = '',
  signal = '',
  outputTruncated = 0, -- see KEEPS_TAIL
  hasMessage = 0,
  terminatedChildren = 0,
  inputRange = '', -- the blob range of a large input
  inputFiles = '', -- the blob range of the manifest of the uploaded files
  inheritedBlobs = '', -- a blob list: those to which a successor's input refers
  resultBlob = '', -- has the output and the message instead of Redis (see attach_result.lua)
  blobMessageBytes = 0, -- the size of the message in resultBlob
  outputFiles = '', -- the blob range of the manifest of the current attempt's files
  parent = '', -- the ID of its workflow run or of its predecessor
  parentTask = '',
  isScheduled = 0, -- flag: a schedule or a trigger queued it
  hasDependents = 0, -- flag: see dependentsKey
  dependencyCount = 0,
  runIf = '', -- 'failure' or 'always'; '' is 'success'
  isReleased = 0, -- flag: its runIf has held
  awaitsEvaluation = 0, -- flag: it was retried, and the events from before that may not release or skip it
  erroredDependencyCount = 0, -- of the results that it has, those that are no SUCCESS
  failedDependencyCount = 0, -- and those that are a FAILURE
  isNeutralSkip = 0, -- flag: it was skipped although no dependency had failed
  isStep = 0, -- flag: it has its parent's input, and is deleted with it
  hasSteps = 0, -- flag: see stepsKey
  unfinishedStepCount = 0,
  rerunsAllSteps = 0, -- flag: the run was retried after it had succeeded
  stepDomain = '', -- the requested domain of a workflow run, which itself is queued in none
}

local TICKET_METATABLE = {
  __index = OPTIONAL_FIELDS,
  __newindex = function(ticket, name, value)
    if value ~= OPTIONAL_FIELDS[name] then
      rawset(ticket, name, value)
      rawset(ticket, 'hasOptionalFields', true)
    end
  end,
}

local function unpackTicket(id, packed)
  local _, status, taskName, keepRecord, watched, inputKind, createdAt, dueAt, ttl, optionalFields,
    sequence, request, offset = struct.unpack(QUEUED_FORMAT, packed)
  local attempt, token, worker, leaseSize, leaseDuration, firstStartedAt, startedAt, finishedAt = 0, '', '', 0, 0, 0, 0, 0
  local exitCode, cpuMicros, maxRssBytes, out, err, outputLimit = -1, 0, 0, 0, 0, 0
  local hasAttempt = offset <= #packed
  if hasAttempt then
    attempt, token, worker, leaseSize, leaseDuration, firstStartedAt, startedAt, finishedAt,
      exitCode, cpuMicros, maxRssBytes, out, err, outputLimit = struct.unpack(ATTEMPT_FORMAT, packed, offset)
  end
  local ticket = {
    id = id,
    status = status,
    taskName = taskName,
    keepRecord = keepRecord, -- 1 to keep the ticket after success; see also ADDED_TO_OUTBOX
    watched = watched, -- flag: changes are published
    inputKind = inputKind,
    createdAt = createdAt,
    dueAt = dueAt,
    ttl = ttl, -- counted from finishedAt; negative for no expiry
    hasOptionalFields = optionalFields ~= '',
    sequence = sequence,
    sequenceText = '', -- not stored; set while the ticket is finalized
    request = request,
    packedWithoutAttempt = not hasAttempt and packed, -- not stored; see saveStartedTickets

    attempt = attempt,
    token = token, -- of the current lease
    worker = worker,
    leaseSize = leaseSize, -- the number of tickets that were claimed with token
    leaseDuration = leaseDuration,
    firstStartedAt = firstStartedAt,
    startedAt = startedAt,
    finishedAt = finishedAt,
    exitCode = exitCode,
    cpuMicros = cpuMicros,
    maxRssBytes = maxRssBytes,
    out = out, -- bytes written to stdout; ticket[stream] is the size of a stream
    err = err, -- bytes written to stderr
    outputLimit = outputLimit, -- bytes stored for each stream
  }
  if optionalFields ~= '' then
    for name, value in pairs(cmsgpack.unpack(optionalFields)) do
      ticket[name] = value
    end
  end
  return setmetatable(ticket, TICKET_METATABLE)
end

-- Returns the ticket with the ID, or nil.
local function loadTicket(id)
  local packed = call('GET', ticketKey(id))
  return packed and unpackTicket(id, packed) or nil
end

-- Returns the ticket of each ID, or false if it is unknown. There must be from 1 to 1,000 IDs.
local function loadTickets(ids)
  local keys = {}
  for i = 1, #ids do
    keys[i] = ticketKey(ids[i])
  end
  local tickets = call('MGET', unpack(keys))
  for i = 1, #ids do
    tickets[i] = tickets[i] and unpackTicket(ids[i], tickets[i])
  end
  return tickets
end

local function packOptionalFields(ticket)
  local fields = {}
  for name, value in pairs(ticket) do
    local default = OPTIONAL_FIELDS[name]
    if default and value ~= default then
      fields[name] = value
    end
  end
  return next(fields) and cmsgpack.pack(fields) or ''
end

-- format is COMMON_FORMAT or one that begins with it. struct.pack ignores the values beyond its end.
local function packTicket(ticket, format)
  local optionalFields = ticket.hasOptionalFields and packOptionalFields(ticket) or ''
  local request = ticket.request or ''
  return struct.pack(format, TICKET_VERSION, ticket.status, ticket.taskName, ticket.keepRecord, ticket.watched,
    ticket.inputKind, ticket.createdAt, ticket.dueAt, ticket.ttl, #optionalFields, optionalFields,
    ticket.sequence, #request, request,
    ticket.attempt, ticket.token, ticket.worker, ticket.leaseSize, ticket.leaseDuration, ticket.firstStartedAt,
    ticket.startedAt, ticket.finishedAt, ticket.exitCode, ticket.cpuMicros, ticket.maxRssBytes,
    ticket.out, ticket.err, ticket.outputLimit)
end

local function packAttempt(ticket)
  return struct.pack(ATTEMPT_FORMAT,
    ticket.attempt, ticket.token, ticket.worker, ticket.leaseSize, ticket.leaseDuration, ticket.firstStartedAt,
    ticket.startedAt, ticket.finishedAt, ticket.exitCode, ticket.cpuMicros, ticket.maxRssBytes,
    ticket.out, ticket.err, ticket.outputLimit)
end

local function saveTickets(tickets)
  local keysAndValues = {}
  for i = 1, #tickets do
    local ticket = tickets[i]
    keysAndValues[2 * i - 1] = ticketKey(ticket.id)
    keysAndValues[2 * i] = packTicket(ticket, ticket.attempt + ticket.finishedAt > 0 and STARTED_FORMAT or QUEUED_FORMAT)
  end
  callVariadic('MSET', nil, keysAndValues)
end

-- Saves the tickets of a new lease, which differ from their stored values only in their status and attempt.
-- Those that start for the first time have the same attempt, so it is packed once and appended to each stored value.
local function saveStartedTickets(tickets)
  local HEADER_BYTES = 2 -- version and status
  local keysAndValues = {}
  local header, firstAttempt
  for i = 1, #tickets do
    local ticket = tickets[i]
    local stored = ticket.packedWithoutAttempt
    if stored and not header then
      header, firstAttempt = string.char(TICKET_VERSION) .. ASSIGNED, packAttempt(ticket)
    end
    keysAndValues[2 * i - 1] = ticketKey(ticket.id)
    keysAndValues[2 * i] = stored and header .. string.sub(stored, HEADER_BYTES + 1) .. firstAttempt or packTicket(ticket, STARTED_FORMAT)
  end
  callVariadic('MSET', nil, keysAndValues)
end

local function saveTicket(ticket)
  saveTickets({ ticket })
end

local function getInputKey(ticket)
  return inputKey(ticket.isStep == 1 and ticket.parent or ticket.id)
end

local function isFinished(ticket)
  return ticket.status == SUCCEEDED or ticket.status == FAILED
end

-- An entry ID identifies one generation of a ticket (retryTicket begins a new one). Entry IDs sort by age.
local function getEntryId(ticket)
  return struct.pack(ENTRY_ID_FORMAT, ticket.sequence, ticket.id)
end

-- Returns nil if the ticket was deleted or has a later generation.
local function loadTicketByEntryId(entryId)
  local sequence, id = struct.unpack(ENTRY_ID_FORMAT, entryId)
  local ticket = loadTicket(id)
  return ticket and ticket.sequence == sequence and ticket or nil
end

local function notifyWatchers(ticket)
  if ticket.watched == 1 then
    call('PUBLISH', ticketChannel(), ticket.id)
  end
end
