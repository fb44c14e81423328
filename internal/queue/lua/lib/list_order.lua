-- The order of a ready list. Its entries ascend by position, so that claimed tickets can be returned in any order.
-- A ticket's position is its sequence number, or the one that was reserved when it joined the tail after a delay or a failure.
-- uses: ticket
local POSITION_FORMAT = '>I8'

-- Returns the ticket's entry in a ready list: its entry ID, then its position unless that is its sequence number.
local function getListEntry(ticket)
  return getEntryId(ticket) .. (ticket.position > 0 and struct.pack(POSITION_FORMAT, ticket.position) or '')
end

local function getEntryPosition(entry)
  local sequence, _, suffixIndex = struct.unpack(ENTRY_ID_FORMAT, entry)
  return suffixIndex > #entry and sequence or (struct.unpack(POSITION_FORMAT, entry, suffixIndex))
end

-- Inserts the entry of a claimed ticket into the list at key. Only other returned tickets can precede it,
-- so the search is exponential from the head, and its cost does not depend on the backlog.
local function insertInOrder(key, entry)
  local position = getEntryPosition(entry)
  local predecessor
  local low, high = 0, math.huge -- the bounds of the entry's index
  while low < high do
    local index = high == math.huge and 2 * low or math.floor((low + high) / 2)
    local other = call('LINDEX', key, formatInteger(index))
    if other and getEntryPosition(other) < position then
      predecessor, low = other, index + 1
    else
      high = index
    end
  end
  if predecessor then
    call('LINSERT', key, 'AFTER', predecessor, entry)
  else
    call('LPUSH', key, entry)
  end
end
