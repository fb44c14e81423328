-- Deletion of finished tickets at the end of their TTL. If history is enabled, it must have them first.
-- uses: finalize

local function expireTicket(ticket)
  if ticket.keepRecord ~= ADDED_TO_OUTBOX and isHistoryEnabled() then -- it finished before history was enabled
    recordCompletion(ticket)
    saveTicket(ticket)
  elseif not call('ZSCORE', outboxKey(), ticket.id) then
    deleteTicket(ticket)
  end
end

-- Removes an outbox entry, and deletes its ticket if the TTL has passed.
-- Returns the ticket if it is finished and still stored.
local function removeOutboxEntry(id)
  call('ZREM', outboxKey(), id)
  local ticket = loadTicket(id)
  if not (ticket and isFinished(ticket)) then
    return nil
  elseif ticket.ttl < 0 or now < ticket.finishedAt + ticket.ttl then
    return ticket
  end
  deleteTicket(ticket)
end

-- Discards up to count outbox entries, once no role has history. Returns whether any are left.
local function discardOutboxEntries(count)
  for _, id in ipairs(call('ZRANGE', outboxKey(), 0, count - 1)) do
    local ticket = removeOutboxEntry(id)
    if ticket then
      ticket.keepRecord = 1
      saveTicket(ticket)
    end
  end
  return call('EXISTS', outboxKey()) == 1
end
