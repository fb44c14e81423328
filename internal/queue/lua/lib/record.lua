-- Tickets as script replies. record.go parses them.
-- uses: ticket output relatives

local function buildAttempt(ticket)
  return {
    ticket.attempt, ticket.worker, ticket.startedAt, ticket.finishedAt,
    ticket.reason, ticket.error, ticket.exitCode, ticket.signal,
  }
end

-- Returns the record without its output and message.
local function buildSummary(ticket)
  local pastAttempts = {}
  if ticket.attempt > 0 then
    for i, packed in ipairs(call('LRANGE', attemptsKey(ticket.id), 0, -1)) do
      pastAttempts[i] = cmsgpack.unpack(packed)
    end
  end
  -- A successor's input is a stored record, so the positions are fixed. New fields follow those of the attempt.
  local currentAttempt = buildAttempt(ticket)
  local unfinishedDependency = ticket.waitReason == 'dependency' and not hidesDependencies(ticket) and findUnfinishedDependency(ticket) or ''
  for _, value in ipairs({
    ticket.terminatedChildren, ticket.priority, ticket.partition, ticket.supersededBy,
    ticket.parent, ticket.parentTask, ticket.isStep, unfinishedDependency, ticket.labels, ticket.idempotencyKey,
    ticket.maxRssBytes, ticket.stopReason, ticket.needsCurrentWorker,
  }) do
    currentAttempt[#currentAttempt + 1] = value
  end
  local headSize, tailSize = getBufferSizes(ticket)
  return {
    ticket.id, ticket.sequence, ticket.status, ticket.taskName, ticket.domain .. ticket.stepDomain, ticket.request,
    ticket.createdAt, ticket.waitReason, ticket.dueAt, ticket.cpuMicros,
    ticket.out, ticket.err, headSize + tailSize, currentAttempt, pastAttempts,
  }
end

-- Returns a string or a blob value.
local function loadMessage(ticket)
  if ticket.resultBlob ~= '' then
    return sliceBlob(ticket.resultBlob, getKeptSize(ticket, 'out') + getKeptSize(ticket, 'err'), ticket.blobMessageBytes)
  end
  return ticket.hasMessage == 1 and call('GET', messageKey(ticket.id)) or ''
end

-- Returns the whole record. With maxStreamBytes, it has only that many of each stream's last bytes.
local function buildRecord(ticket, maxStreamBytes)
  local record = buildSummary(ticket)
  for _, stream in ipairs(STREAMS) do
    local offset = maxStreamBytes and math.max(0, ticket[stream] - maxStreamBytes) or 0
    record[#record + 1] = readStream(ticket, stream, offset)
  end
  record[#record + 1] = loadMessage(ticket)
  record[#record + 1] = newBlobValue(ticket.outputFiles)
  record[#record + 1] = buildSteps(ticket)
  return record
end
