-- Removal from unfinishedIndexKey. XDEL scans a node of the stream, which has up to 100 entries, once for each ID.
-- XTRIM scans it once for all IDs, but removes only the first entries.

-- Reports whether tickets are the first entries of the index, in order.
local function areFirstEntries(indexKey, tickets)
  local count = #tickets
  for i = 2, count do
    if tickets[i].sequence < tickets[i - 1].sequence then
      return false
    end
  end
  local firstId = call('XRANGE', indexKey, '-', '+', 'COUNT', '1')[1][2][2]
  if firstId ~= tickets[1].id then
    return false
  end
  local isConsecutive = tickets[count].sequence - tickets[1].sequence == count - 1
  return isConsecutive or #call('XRANGE', indexKey, '-', tickets[count].sequenceText, 'COUNT', formatInteger(count + 1)) == count
end

-- tickets are of one task, and sequences has the sequenceText of each.
local function removeFromUnfinishedIndex(tickets, sequences)
  local MIN_TRIM_COUNT = 8 -- for fewer, areFirstEntries costs more than XTRIM saves
  local indexKey = unfinishedIndexKey(tickets[1].taskName)
  local remainingCount = call('XLEN', indexKey) - #tickets
  if remainingCount == 0 then
    call('DEL', indexKey)
  elseif #tickets >= MIN_TRIM_COUNT and areFirstEntries(indexKey, tickets) then
    call('XTRIM', indexKey, 'MAXLEN', formatInteger(remainingCount))
  else
    callVariadic('XDEL', indexKey, sequences)
  end
end
