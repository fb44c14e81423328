-- Functions of the scripts that read tickets for clients.
-- uses: partitions record

-- Loads a ticket, or returns nil. If watch is true, its later changes are published.
local function loadAndWatchTicket(id, watch)
  local ticket = loadTicket(id)
  if ticket and watch and ticket.watched == 0 and not isFinished(ticket) then
    allowWritesOverMaxmemory()
    ticket.watched = 1
    saveTicket(ticket)
  end
  return ticket
end

-- Returns { record, the block reason of a queued ticket or '' }.
local function attachBlockReason(ticket, record)
  local blockReason = ticket.status == QUEUED
    and (getBlockReason(ticket.taskName) or isPartitionSaturated(ticket.taskName, ticket.partition) and 'partition_limit')
  return { record, blockReason or '' }
end
