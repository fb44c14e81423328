-- The conversion of tickets from format 1.
-- uses: format1_fence ticket failure_index output

-- Renames a key if it exists.
local function moveKey(source, destination)
  if call('EXISTS', source) == 1 then
    call('RENAME', source, destination)
  end
end

-- A format 1 ticket has three parts. The second is absent until the ticket starts or finishes, and the third unless it is nonzero.
local function unpackFormat1Ticket(id, packed)
  local ticket = { id = id, hasOptionalFields = true, attempt = 0, finishedAt = 0, maxRssBytes = 0 }
  local offset
  ticket.status, ticket.taskName, ticket.domain, ticket.waitReason, ticket.keepRecord, ticket.watched, ticket.inputKind,
    ticket.createdAt, ticket.dueAt, ticket.ttl, ticket.idempotencyKey, ticket.sequence, ticket.request,
    offset = struct.unpack('<c1sssBBBI6I6i6I2c0dI3c0', packed)
  if offset <= #packed then
    ticket.attempt, ticket.failureCount, ticket.lossCount, ticket.token, ticket.worker, ticket.stopReason,
      ticket.deleteRequested, ticket.firstStartedAt, ticket.startedAt, ticket.finishedAt, ticket.leaseDuration,
      ticket.reason, ticket.error, ticket.exitCode, ticket.signal, ticket.cpuMicros, ticket.out, ticket.err,
      ticket.outputLimit, ticket.outputTruncated, ticket.hasMessage,
      offset = struct.unpack('<I4I4I4sssBI6I6I6I6sI4c0i4sI6I6I6I4BB', packed, offset)
    ticket.leaseSize = 1
  end
  if offset <= #packed then
    ticket.terminatedChildren = struct.unpack('<I4', packed, offset)
  end
  return ticket
end

-- A format 1 script writes or deletes a result before it fails at the fence. This makes the ticket and its keys agree again.
local function reconcileResult(ticket)
  local outKey, errKey = streamKey('out', ticket.id), streamKey('err', ticket.id)
  if ticket.status == ASSIGNED then -- a report, which its worker repeats
    for key, size in pairs({ [outKey] = ticket.out, [errKey] = ticket.err, [messageKey(ticket.id)] = ticket.hasMessage }) do
      if size == 0 then
        call('DEL', key)
      end
    end
  elseif isFinished(ticket) and ticket.out + ticket.err + ticket.hasMessage > 0
    and call('EXISTS', outKey, errKey, messageKey(ticket.id)) == 0 then -- a request to retry or delete the ticket
    ticket.outputTruncated, ticket.hasMessage = KEEPS_NOTHING, 0
  end
end

-- Converts the tickets with ids, in order, until it has read maxBytes. Returns the number of IDs that it has
-- handled, the bytes that it has read, and the number of queued tickets among them that have a waitReason.
local function convertTickets(ids, maxBytes)
  local tickets, oldKeys = {}, {}
  local handledCount, byteCount, waitingCount = 0, 0, 0
  while handledCount < #ids and byteCount < maxBytes do
    handledCount = handledCount + 1
    local id = ids[handledCount]
    local oldKey = getFormat1Key('#' .. id)
    local packed = call('GET', oldKey)
    if packed then
      local ticket = unpackFormat1Ticket(id, packed)
      if ticket.attempt > 0 then
        moveKey(getFormat1Key('tries:' .. id), attemptsKey(id))
        reconcileResult(ticket)
      end
      if ticket.status == QUEUED and ticket.waitReason ~= '' then
        waitingCount = waitingCount + 1
      elseif ticket.status == FAILED then
        addToFailureIndex(ticket)
      end
      tickets[#tickets + 1], oldKeys[#oldKeys + 1] = ticket, oldKey
      byteCount = byteCount + #packed
    end
  end
  saveTickets(tickets)
  callVariadic('DEL', nil, oldKeys)
  return handledCount, byteCount, waitingCount
end
