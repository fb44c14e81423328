-- The memory of a ticket, for estimates from a sample.
local SAMPLE_SIZE = 128

-- Returns the approximate bytes of a ticket's keys and index entries.
local function getTicketSize(id)
  local OVERHEAD_BYTES = 200
  return OVERHEAD_BYTES + call('STRLEN', ticketKey(id)) + call('STRLEN', inputKey(id)) + call('STRLEN', messageKey(id))
    + call('STRLEN', streamKey('out', id)) + call('STRLEN', streamKey('err', id))
end
