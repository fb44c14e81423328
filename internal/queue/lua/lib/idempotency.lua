-- The entries of idempotency keys (see idempotencyEntryKey).
-- uses: ticket timers

-- Returns the entry's ticket ID, or '' if the entry belongs to a request with another digest.
local function matchIdempotencyEntry(entry, digest)
  return string.sub(entry, ID_BYTES + 1) == digest and string.sub(entry, 1, ID_BYTES) or ''
end

-- Returns whether a skipped request mapped the idempotency entry entryKey to the ticket id.
local function isAlias(id, entryKey)
  return call('SISMEMBER', aliasesKey(id), entryKey) == 1
end

-- Deletes a bounded number of the idempotency keys that skipped requests mapped to a deleted ticket.
local function deleteAliases(id)
  local BATCH_SIZE = 500
  local keys = call('SPOP', aliasesKey(id), BATCH_SIZE)
  callVariadic('DEL', nil, keys)
  if #keys == BATCH_SIZE then
    setTimer(ALIAS_TIMER .. id, now)
  end
end

-- Deletes the entry entryKey if its ticket is gone, and deleteAliases has not reached it yet.
local function deleteDanglingAlias(entryKey)
  local id = string.sub(call('GET', entryKey) or '', 1, ID_BYTES)
  if id ~= '' and isAlias(id, entryKey) and call('EXISTS', ticketKey(id)) == 0 then
    call('SREM', aliasesKey(id), entryKey)
    call('DEL', entryKey)
  end
end
