-- The results that dependents refer to, by entry ID. A result is read from its ticket. Only when that is
-- retried or deleted while it has references is the result retired: moved to keys of its own.
-- uses: record

local function retainResult(entryId, referenceCount)
  call('HINCRBY', resultReferencesKey(), entryId, formatInteger(referenceCount))
end

local function releaseResult(entryId)
  if call('HINCRBY', resultReferencesKey(), entryId, '-1') > 0 then
    return
  end
  call('HDEL', resultReferencesKey(), entryId)
  local packed = call('GET', retiredResultKey(entryId))
  if packed then
    local result = cmsgpack.unpack(packed)
    releaseBlobs(result.files .. ' ' .. (result.blobMessage.ok or ''))
    call('DEL', retiredResultKey(entryId), messageKey(entryId))
  end
end

-- Returns what a dependent gets of a finished ticket. blobMessage is a blob value, or an empty table.
local function buildResult(ticket)
  return {
    status = ticket.status, reason = ticket.reason, exitCode = ticket.exitCode, files = ticket.outputFiles,
    blobMessage = ticket.blobMessageBytes > 0 and loadMessage(ticket) or {},
  }
end

-- Must precede clearOutput for a finished ticket that has dependents.
local function retireResult(ticket)
  local entryId = getEntryId(ticket)
  if call('HEXISTS', resultReferencesKey(), entryId) == 0 then
    return
  end
  local result = buildResult(ticket)
  retainBlobs(result.files .. ' ' .. (result.blobMessage.ok or ''), 1)
  call('SET', retiredResultKey(entryId), cmsgpack.pack(result))
  if ticket.hasMessage == 1 then
    call('RENAME', messageKey(ticket.id), messageKey(entryId))
  end
end

-- Returns a result that has references, and its message as a string or a blob value.
local function loadResult(entryId)
  local ticket = loadTicketByEntryId(entryId)
  local result = ticket and buildResult(ticket) or cmsgpack.unpack(call('GET', retiredResultKey(entryId)))
  local message = result.blobMessage.ok and result.blobMessage or call('GET', messageKey(ticket and ticket.id or entryId))
  return result, message or ''
end
