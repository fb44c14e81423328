-- Admission of results under maxmemory. A result is the stored output and the message of a run.
--
-- A large result that does not fit is held: its worker keeps it, and sends it again later. That would
-- deadlock if Redis were full of queued input and partial output, which only finished runs release. So while
-- largeResultsKey has no other ticket, whose expiry or deletion would free memory, one run may exceed maxmemory.
-- uses: run
local STORE, HOLD, TRUNCATE = 'store', 'hold', 'truncate'

-- Returns the used bytes, maxmemory (0 for none), and the bytes that an empty Redis uses.
local function readMemoryUsage()
  local info = redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' then
    return nil
  end
  local function readField(name)
    return tonumber(string.match(info, '\n' .. name .. ':(%d+)')) or 0
  end
  return readField('used_memory') - readField('mem_not_counted_for_evict'), readField('maxmemory'), readField('used_memory_startup')
end

-- Reports whether Redis is over maxmemory, without INFO. Only a script's first write reveals that.
local function isWriteRejected()
  local reply = redis.pcall('SET', nonexistentKey(), '', 'XX')
  return type(reply) == 'table' and reply.err ~= nil
end

-- Reports whether Redis is over maxmemory. The script must not have written yet.
local function isOverMaxmemory()
  local usedBytes, maxBytes = readMemoryUsage()
  if not usedBytes then
    return isWriteRejected()
  end
  return maxBytes > 0 and usedBytes > maxBytes
end

-- Reports whether report replaces the stored message even if it has none. A remote run keeps that of an earlier update.
local function discardsLiveMessage(ticket, report)
  return report.disposition and ticket.hasMessage == 1 and not isRemoteToken(ticket.token)
end

-- Returns the result's size once the report is stored, by how much it grows, and the report's size.
local function measureResult(ticket, report)
  local sizes = { ticket.out, ticket.err }
  local reportBytes = report.messageBytes
  local values = report.chunkValues
  for i = report.firstChunkIndex, #values, VALUES_PER_CHUNK do
    local stream, offset = values[i] + 1, tonumber(values[i + 1])
    local length = report.hasOnlyLengths and tonumber(values[i + 2]) or #values[i + 2]
    sizes[stream] = math.max(sizes[stream], (offset < 0 and sizes[stream] or offset) + length)
    reportBytes = reportBytes + length
  end
  local headSize, tailSize = getBufferSizes(ticket)
  local storedMessageBytes = getMessageSize(ticket)
  local resultBytes = math.min(sizes[1], headSize + tailSize) + math.min(sizes[2], headSize + tailSize)
    + ((report.messageBytes > 0 or discardsLiveMessage(ticket, report)) and report.messageBytes or storedMessageBytes)
  return resultBytes, resultBytes - getStoredOutputSize(ticket) - storedMessageBytes, reportBytes
end

-- Returns the approximate size of the input that a finishing run gives its successor, or nil if it has none.
local function getSuccessorInputSize(ticket, report, resultBytes)
  if not (report.disposition and getTask(ticket.taskName)[report.disposition == 'succeeded' and 'onEnd' or 'onError']) then
    return nil
  end
  return math.min(resultBytes, report.messageBytes + 2 * SMALL_RESULT_BYTES) + #ticket.request
end

-- Reports whether a ticket could have started long ago, but no worker runs its task.
local function isStarved(ticket)
  local STARVATION_TIMEOUT = 60000
  return ticket.status == QUEUED and now - ticket.dueAt >= STARVATION_TIMEOUT and not getBlockReason(ticket.taskName)
    and call('EXISTS', queueGroupsKey(getQueueName(ticket.taskName, ticket.domain))) == 1
    and call('EXISTS', runningIndexKey(ticket.taskName)) == 0
end

-- Reports whether no other ticket in largeResultsKey will free memory while workers hold their results.
-- A successor that is queued behind those workers will not, so it is removed.
local function canExceedMaxmemory(ticket)
  local count = call('SCARD', largeResultsKey())
  if count ~= 1 then
    return count == 0
  end
  local id = call('SMEMBERS', largeResultsKey())[1]
  local other = id ~= ticket.id and loadTicket(id)
  if other and not isStarved(other) then
    return false
  elseif id ~= ticket.id then
    call('SREM', largeResultsKey(), id)
  end
  return true
end

-- Reports whether a run must end without delay, and does not succeed.
local function isAborted(ticket, disposition)
  return ticket.stopReason ~= '' or disposition == 'lost' or disposition == 'interrupted'
end

-- Returns STORE, HOLD or TRUNCATE, and whether the report exceeds maxmemory if it is stored.
local function chooseAdmission(ticket, report)
  if ticket.resultBlob ~= '' then
    return STORE
  end
  local resultBytes, addedBytes, reportBytes = measureResult(ticket, report)
  if resultBytes <= SMALL_RESULT_BYTES or (addedBytes <= 0 and not report.disposition) then
    return STORE
  elseif report.exceedsDisk then
    return isAborted(ticket, report.disposition) and TRUNCATE or HOLD
  end
  local successorBytes = getSuccessorInputSize(ticket, report, resultBytes)
  if report.disposition == 'succeeded' and ticket.keepRecord == 0 and not successorBytes then
    return STORE -- the same script deletes it
  elseif ticket.outputTruncated == KEEPS_TAIL then
    return TRUNCATE
  end

  local usedBytes, maxBytes, startupBytes = readMemoryUsage()
  if usedBytes then
    -- Redis has a report twice: as arguments, and as the query buffer that it allocates for the next command.
    local transientBytes = report.hasOnlyLengths and 0 or 2 * reportBytes
    if maxBytes > 0 and report.canWaitForFinish and resultBytes > maxBytes / 4 then
      return HOLD
    elseif maxBytes > 0 and resultBytes > maxBytes - startupBytes then
      return TRUNCATE
    elseif maxBytes == 0 or usedBytes - transientBytes + addedBytes + (successorBytes or 0) <= maxBytes then
      return STORE
    end
  elseif not isWriteRejected() then
    return STORE
  end

  if isAborted(ticket, report.disposition) then
    return TRUNCATE
  elseif canExceedMaxmemory(ticket) then
    return STORE, true
  elseif report.needsAcknowledgement and not isRemoteToken(ticket.token) and getTask(ticket.taskName).limit then
    return STORE -- its worker would kill the job; concurrentExecLimit bounds the excess, and finish.lua holds it
  end
  return HOLD
end

-- Excludes the time since the last extension of the lease from timeoutSeconds.
local function suspendTimeout(ticket)
  if getTimeoutDeadline(ticket) == math.huge or ticket.waitReason == POSTPONED then
    return
  end
  local extendedAt = call('ZSCORE', timersKey(), TICKET_TIMER .. getEntryId(ticket)) - ticket.leaseDuration
  ticket.firstStartedAt = ticket.firstStartedAt + math.max(0, now - extendedAt)
  saveTicket(ticket)
  if isRemoteToken(ticket.token) then -- its worker has until the end of the lease to repeat the report
    setTimer(REMOTE_RUN_TIMER .. getEntryId(ticket), math.max(getTimeoutDeadline(ticket), now + ticket.leaseDuration))
  end
end

-- Returns STORE, HOLD or TRUNCATE for a report. HOLD extends the lease. The script must not have written yet.
-- The fields of report are:
--   outputLimit           the number of bytes to store for each stream
--   chunkValues           from firstChunkIndex on, the output chunks (see storeOutput)
--   hasOnlyLengths        true if the chunks have their lengths instead of their bytes
--   messageBytes          the size of the message
--   disposition           a protocol.Disposition if the report ends the run
--   needsAcknowledgement  true if the worker takes a held renewal for a failed one
--   canWaitForFinish      true if the worker can keep the output until the job ends, and then put it in the blob store
--   exceedsDisk           true if the disk of the private Redis has no space for the report
--   isRunning             true if the job is still running, so that its timeout applies
local function admitReport(ticket, report)
  if ticket.out + ticket.err == 0 then -- the layout of stored output depends on the limit
    ticket.outputLimit = report.outputLimit
  end
  local admission, exceedsMaxmemory = chooseAdmission(ticket, report)
  allowWritesOverMaxmemory()
  if admission == HOLD then
    if not report.isRunning then
      suspendTimeout(ticket)
    end
    extendLease(ticket)
  elseif exceedsMaxmemory and not report.hasOnlyLengths then
    call('SADD', largeResultsKey(), ticket.id)
  end
  return admission
end

-- Calls admitReport and returns its result. Unless that is HOLD, it stores the output and report.message.
local function storeReport(ticket, report)
  report.messageBytes = #report.message
  local admission = admitReport(ticket, report)
  if admission == HOLD or ticket.resultBlob ~= '' then -- a result in a blob is complete
    return admission
  elseif admission == TRUNCATE then
    truncateResult(ticket)
  end
  if discardsLiveMessage(ticket, report) then
    if ticket.out + ticket.err <= SMALL_RESULT_BYTES and report.messageBytes == 0 then
      removeLargeResult(ticket) -- it finds a small result only by its message
    end
    deleteMessage(ticket)
  end
  storeOutput(ticket, report.chunkValues, report.firstChunkIndex)
  if admission == STORE or report.messageBytes <= SMALL_RESULT_BYTES then
    storeMessage(ticket, report.message)
  end
  return admission
end

-- Returns the error of a run whose result was truncated. A full disk truncates only that of an aborted run.
local function formatTruncationError(errorMessage, isRunAborted)
  local _, maxBytes = readMemoryUsage()
  local limit = maxBytes and ' of ' .. formatInteger(maxBytes) .. ' bytes' or ''
  return (errorMessage ~= '' and errorMessage .. '; ' or '') .. "its result does not fit in Redis's maxmemory" .. limit
    .. (isRunAborted and ', or on its disk,' or '') .. " and was truncated; raise maxmemory (redis.max_memory for the private Redis), "
    .. (isRunAborted and 'free disk space, ' or '') .. "or lower the task's outputLimit"
end
