-- Estimates the memory of the tickets in largeResultsKey from a sample.
--
-- Returns for each sampled ticket { its task, 1 if it is finished, the bytes of all tickets that it represents }.
-- uses: ticket ticket_size
local sampledIds = call('SRANDMEMBER', largeResultsKey(), SAMPLE_SIZE)
local weight = call('SCARD', largeResultsKey()) / math.max(1, #sampledIds)

local samples = {}
for _, id in ipairs(sampledIds) do
  local ticket = loadTicket(id)
  if ticket then
    samples[#samples + 1] = { ticket.taskName, isFinished(ticket) and 1 or 0, getTicketSize(id) * weight }
  end
end
return samples
