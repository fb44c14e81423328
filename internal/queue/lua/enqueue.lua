-- Enqueues the jobs of several requests. They arrive in atomic batches, each of which is enqueued
-- entirely or not at all. A batch consists of job groups, whose jobs differ only in ID, request and
-- input. A job with an idempotency key or an onConflict is a job group of its own.
--
-- ARGV[1] clientId: the ID of the caller, which has at most one call in flight
-- ARGV[2] callNumber: increases with each call of that client, for deduplication
-- ARGV[3] catalogVersion: the version of the catalog against which the jobs were validated
-- ARGV[4] ttl: the TTL of the tickets once they are finished; negative for no expiry
-- ARGV[5] batchSizes: a JSON array that has, for each batch, an array of the sizes of its job groups
-- ARGV[6...] for each job group:
--   taskName: the task
--   mode: 'k' to keep the records, 'w' to also watch them, 'f' to also follow them, or ''
--   noPollTimeout: '1' if the task has no pollTimeoutSeconds
--   hasInput: '1' if its jobs have input, and otherwise '0'
--   options: a jobOptions (see job_group.go) as JSON, or ''
--   dependencies, only if options has runIf: for each, its ID, one byte for the length of its name, and that name.
--     One with a name is an earlier job of the batch.
--   then for each job: its ID, its request, and its input if it has any
-- Returns 'stale' if the catalog has changed, or INDEXING. Otherwise it returns a flat list with three values for each
-- job that got no ticket of its own: its index, the existing ticket's ID, and an outcome: SKIPPED if onConflict
-- skipped it or the request that it repeats, and otherwise REPEATED.
-- The ID is '' if the job's batch is rejected: its idempotency key belongs to a different request, or UPLOAD_EXPIRED.
-- UNKNOWN_DEPENDENCY also rejects the batch, and has the ID of that dependency.
-- uses: conflicts dedup follow idempotency graph
-- preloads: formatInteger reserveSequenceNumbers callVariadic newTemplate packTicket getListName
-- preloads: insertTickets isInPartitionIndex pushReady
local clientId = ARGV[1]
local callNumber = tonumber(ARGV[2])
local catalogVersion = ARGV[3]
local ttl = tonumber(ARGV[4])
local batchSizes = ARGV[5]
local groupValues, nextIndex = ARGV, 6
local VALUES_PER_GROUP = 5
local MIN_VALUES_PER_JOB = 2
local REPEATED, SKIPPED, UPLOAD_EXPIRED, UNKNOWN_DEPENDENCY = 0, 1, 2, 3
local TASK_NAME_OFFSET = 2 -- in a packed ticket, which begins with its version and status

-- With one call in flight, only the client's last call can be repeated.
local cachedReplyKey = dedupKey(clientId)
local cached = call('GET', cachedReplyKey)
if cached then
  local cachedCallNumber, cachedReply = cmsgpack.unpack(cached)
  if cachedCallNumber >= callNumber then
    return cachedReply
  end
end
if (call('HGET', metadataKey(), 'catalog') or '') ~= catalogVersion then
  return 'stale'
end

local maxJobCount = math.floor(#groupValues / MIN_VALUES_PER_JOB)
local firstSequence = reserveSequenceNumbers(maxJobCount)
local nextSequence = firstSequence
local duplicates = {}

-- Returns the metatable from which job groups inherit all that does not depend on their task.
local function newGroupMetatable(mode, hasInput, encodedOptions)
  local options = encodedOptions == '' and {} or cjson.decode(encodedOptions)
  local template = newTemplate({
    taskName = '',
    keepRecord = mode == '' and 0 or 1,
    watched = (mode == 'w' or mode == 'f') and 1 or 0,
    inputKind = (hasInput or options.input) and BYTES_INPUT or NO_INPUT,
    dueAt = options.runAt or now + (options.delay or 0),
    ttl = ttl,
    options = options,
    isFollowed = mode == 'f',
    hasInputValues = hasInput,
  }, false)
  if encodedOptions ~= '' then
    template.domain, template.idempotencyKey = options.domain or '', options.key or ''
    template.priority, template.partition = options.priority or 0, options.partition or ''
    template.inputRange, template.inputFiles = options.input or '', options.files or ''
    template.runIf, template.stepDomain = options.runIf ~= 'success' and options.runIf or '', options.stepDomain or ''
    template.labels = options.labels or ''
    template.isIndexed = options.onConflict and not options.partition and 1 or 0
  end
  local packed = packTicket(template, COMMON_FORMAT)
  return {
    __index = template,
    fieldsBeforeTask = string.sub(packed, 1, TASK_NAME_OFFSET),
    fieldsAfterTask = string.sub(packed, TASK_NAME_OFFSET + 1),
    listNameAfterTask = getListName(template),
  }
end

local groupMetatables = {}

-- Returns the entries that addDependencies takes.
local function unpackDependencies(packed)
  local entries, index = {}, 1
  while index <= #packed do
    local id, name, nextEntryIndex = struct.unpack('c16Bc0', packed, index)
    entries[#entries + 1], index = id .. name, nextEntryIndex
  end
  return entries
end

-- Returns the next job group as a ticket template, with the location of its jobs in groupValues.
local function readJobGroup(jobCount)
  local taskName, mode, noPollTimeout, hasInput, encodedOptions =
    unpack(groupValues, nextIndex, nextIndex + VALUES_PER_GROUP - 1)
  local cacheKey = mode .. hasInput .. encodedOptions
  local metatable = groupMetatables[cacheKey] or newGroupMetatable(mode, hasInput == '1', encodedOptions)
  local dependencies = metatable.__index.options.runIf and unpackDependencies(groupValues[nextIndex + VALUES_PER_GROUP])
  groupMetatables[cacheKey] = not dependencies and metatable or nil -- attachDependencies changes its template
  local group = setmetatable({
    taskName = taskName,
    listName = taskName .. metatable.listNameAfterTask,
    commonFields = metatable.fieldsBeforeTask .. taskName .. metatable.fieldsAfterTask,
    sequence = nextSequence,
    noPollTimeout = noPollTimeout == '1',
    dependencies = dependencies,
    firstIndex = nextIndex + VALUES_PER_GROUP + (dependencies and 1 or 0),
    jobCount = jobCount,
    valuesPerJob = hasInput == '1' and 3 or 2,
  }, metatable)
  nextIndex = group.firstIndex + group.valuesPerJob * jobCount
  nextSequence = nextSequence + jobCount
  return group
end

local replacementIds = {} -- by the ID of each job that got no ticket of its own

local function addDuplicate(group, existingId, outcome)
  replacementIds[groupValues[group.firstIndex]] = existingId
  duplicates[#duplicates + 1] = group.sequence - firstSequence
  duplicates[#duplicates + 1] = existingId
  duplicates[#duplicates + 1] = outcome
end

-- Returns the set of the IDs of the jobs in batch.
local function collectJobIds(batch)
  local isJobId = {}
  for _, group in ipairs(batch) do
    for i = 1, group.jobCount do
      isJobId[groupValues[group.firstIndex + group.valuesPerJob * (i - 1)]] = true
    end
  end
  return isJobId
end

-- Returns the ID of a dependency that is not in the set isInBatch and does not exist, or nil.
local function findUnknownDependency(group, isInBatch)
  for _, entry in ipairs(group.dependencies) do
    local id = string.sub(entry, 1, ID_BYTES)
    if not isInBatch[id] and call('EXISTS', ticketKey(id)) == 0 then
      return id
    end
  end
end

-- Returns the first job group for which batch must be rejected, and its ID and outcome for the reply. Returns nil if there is none.
local function findRejectedGroup(batch)
  local newEntries, isInBatch = {}, nil
  for _, group in ipairs(batch) do
    if group.hasOptionalFields and not canRetainBlobs(listInputBlobs(group)) then
      return group, '', UPLOAD_EXPIRED
    end
    local digest = group.options.digest
    local key = digest and idempotencyEntryKey(group.taskName, group.idempotencyKey)
    if key then
      deleteDanglingAlias(key)
    end
    isInBatch = isInBatch or group.dependencies and collectJobIds(batch)
    local unknownId = group.dependencies and not (key and call('GET', key)) and findUnknownDependency(group, isInBatch)
    if unknownId then
      return group, unknownId, UNKNOWN_DEPENDENCY
    elseif digest then
      local entry = newEntries[key] or call('GET', key) or groupValues[group.firstIndex] .. digest
      if matchIdempotencyEntry(entry, digest) == '' then
        return group, '', REPEATED
      end
      newEntries[key] = entry
    end
  end
end

-- Gives a skipped job the ticket existingId, which then also serves its idempotency key and its mode.
local function skipJob(group, existingId, entryKey)
  local ticket = loadTicket(existingId)
  ticket.keepRecord = math.max(ticket.keepRecord, group.keepRecord)
  ticket.watched = math.max(ticket.watched, group.watched)
  if group.isFollowed then
    markFollowed(existingId, math.max(ticket.attempt, 1))
  end
  if entryKey then
    call('SET', entryKey, existingId .. group.options.digest)
    call('SADD', aliasesKey(existingId), entryKey)
    ticket.hasAliases = 1
  end
  saveTicket(ticket)
  addDuplicate(group, existingId, SKIPPED)
end

-- Tickets are stored in one call, and entries are pushed to each ready list in one call.
-- The lists join their rotation in the order of their jobs.
local pendingKeysAndValues, pendingLists, pendingListsByName = {}, {}, {}

local function flushPendingWrites()
  callVariadic('MSET', nil, pendingKeysAndValues)
  for _, list in ipairs(pendingLists) do
    if list.entryIds[1] then
      pushReady(list.taskName, list.name, list.entryIds)
    end
  end
  pendingKeysAndValues, pendingLists, pendingListsByName = {}, {}, {}
end

local function attachDependencies(group)
  flushPendingWrites()
  local template, ids, entries = getmetatable(group).__index, {}, {}
  for i = 1, group.jobCount do
    ids[i] = groupValues[group.firstIndex + group.valuesPerJob * (i - 1)]
  end
  for i, entry in ipairs(group.dependencies) do
    local id, name = splitNamedId(entry)
    id = replacementIds[id]
    entries[i] = id and id .. name or entry
  end
  addDependencies(template, ids, entries)
  template.taskName = group.taskName
  group.commonFields = packTicket(template, COMMON_FORMAT)
end

local function insertJobGroup(group)
  if group.dependencies then
    attachDependencies(group)
  end
  local listName = group.listName
  local list = pendingListsByName[listName]
  if not list then
    list = { taskName = group.taskName, name = listName, entryIds = {} }
    pendingLists[#pendingLists + 1], pendingListsByName[listName] = list, list
  end
  insertTickets(group, groupValues, group.firstIndex, group.jobCount, pendingKeysAndValues, list.entryIds)
  if group.hasOptionalFields then
    retainBlobs(listInputBlobs(group), group.jobCount)
  end
  if group.isFollowed then
    for i = 0, group.jobCount - 1 do
      markFollowed(groupValues[group.firstIndex + group.valuesPerJob * i], 1)
    end
  end
end

local function enqueueJobGroup(group)
  local digest, onConflict = group.options.digest, group.options.onConflict
  local firstId = groupValues[group.firstIndex]
  local entryKey = digest and idempotencyEntryKey(group.taskName, group.idempotencyKey)
  local entry = entryKey and call('GET', entryKey)
  local oldestId = onConflict == 'skip' and findOldestUnfinished(group.taskName, group.partition)
  if entry then
    local existingId = matchIdempotencyEntry(entry, digest)
    addDuplicate(group, existingId, isAlias(existingId, entryKey) and SKIPPED or REPEATED)
  elseif oldestId then
    skipJob(group, oldestId, entryKey)
  else
    if entryKey then
      call('SET', entryKey, firstId .. digest)
    end
    insertJobGroup(group)
    if onConflict then
      flushPendingWrites() -- a later job of this call may supersede this one
      supersedeOlderTickets(group, firstId, onConflict)
    end
  end
end

local batches = cjson.decode(batchSizes)
for _, batch in ipairs(batches) do
  for i, jobCount in ipairs(batch) do
    local group = readJobGroup(jobCount)
    if group.options.onConflict == 'skip' and isOldestUnindexed(group.taskName, group.partition) then
      return INDEXING
    end
    batch[i] = group
  end
end
for _, batch in ipairs(batches) do
  local rejectedGroup, id, outcome = findRejectedGroup(batch)
  if rejectedGroup then
    addDuplicate(rejectedGroup, id, outcome)
  else
    for _, group in ipairs(batch) do
      enqueueJobGroup(group)
    end
  end
end
flushPendingWrites()
call('SET', cachedReplyKey, cmsgpack.pack(callNumber, duplicates), 'EX', DEDUP_TTL_SECONDS)
return duplicates
