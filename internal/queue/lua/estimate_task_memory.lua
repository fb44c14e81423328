-- Estimates the memory of a task's tickets from a sample of each index. It does not count the bytes of the tickets in
-- largeResultsKey, which may be too rare for that sample; estimate_large_results.lua does.
--
-- ARGV[1] taskName: the task
-- Returns { the count and the bytes of its unfinished tickets, the count and the bytes of its finished tickets }.
-- uses: ticket_size
local taskName = ARGV[1]

local function estimateBytes(sampledIds, ticketCount)
  local sampledBytes = 0
  for _, id in ipairs(sampledIds) do
    if call('SISMEMBER', largeResultsKey(), id) == 0 then
      sampledBytes = sampledBytes + getTicketSize(id)
    end
  end
  return sampledBytes * ticketCount / math.max(1, #sampledIds)
end

-- A stream has no random access, so the sample is its oldest and its newest entries.
local unfinishedKey = unfinishedIndexKey(taskName)
local unfinishedCount = call('XLEN', unfinishedKey)
local unfinishedIds = {}
for _, entries in ipairs({
  call('XRANGE', unfinishedKey, '-', '+', 'COUNT', SAMPLE_SIZE / 2),
  call('XREVRANGE', unfinishedKey, '+', '-', 'COUNT', SAMPLE_SIZE / 2),
}) do
  for _, entry in ipairs(entries) do
    unfinishedIds[#unfinishedIds + 1] = entry[2][2]
  end
end

local finishedCount, finishedBytes = 0, 0
for _, indexKey in ipairs({ succeededIndexKey(taskName), failedIndexKey(taskName) }) do
  local ticketCount = call('ZCARD', indexKey)
  finishedCount = finishedCount + ticketCount
  finishedBytes = finishedBytes + estimateBytes(call('ZRANDMEMBER', indexKey, SAMPLE_SIZE) or {}, ticketCount)
end
return { unfinishedCount, estimateBytes(unfinishedIds, unfinishedCount), finishedCount, finishedBytes }
