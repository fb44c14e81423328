-- Removes the outbox entries that history has stored, except those whose ticket has changed again.
--
-- ARGV[1...] entries: for each entry, its ticket ID and the version that was stored
-- Returns nothing.
-- uses: expiry
local entries = ARGV

allowWritesOverMaxmemory()
for i = 1, #entries, 2 do
  local id, storedVersion = entries[i], tonumber(entries[i + 1])
  local currentVersion = tonumber(call('ZSCORE', outboxKey(), id) or 0)
  if currentVersion == storedVersion then
    removeOutboxEntry(id)
  end
end
