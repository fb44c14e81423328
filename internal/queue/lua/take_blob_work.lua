-- Takes a bounded batch of work on the blob store. An item is due again after RETRY_DELAY, unless it was removed.
--
-- Returns { the blobs to delete, the finished tickets whose result belongs in the store }.
-- uses: blobs
local RETRY_DELAY = 5000
local MAX_BLOBS, MAX_RESULTS = 100, 10

allowWritesOverMaxmemory()
local nextDueAt = math.huge

local function takeDueMembers(key, maxCount)
  local members = call('ZRANGEBYSCORE', key, '-inf', formatInteger(now), 'LIMIT', 0, maxCount)
  for _, member in ipairs(members) do
    call('ZADD', key, formatInteger(now + RETRY_DELAY), member)
  end
  nextDueAt = math.min(nextDueAt, tonumber(call('ZRANGE', key, 0, 0, 'WITHSCORES')[2] or math.huge))
  return members
end

local blobIds = {}
if call('EXISTS', keepBlobsKey()) == 0 then
  blobIds = takeDueMembers(unusedBlobsKey(), MAX_BLOBS)
else
  nextDueAt = now + RETRY_DELAY
end
local reply = { blobIds, takeDueMembers(unmovedResultsKey(), MAX_RESULTS) }
if nextDueAt < math.huge then
  setTimer(BLOB_TIMER, nextDueAt)
else
  clearTimer(BLOB_TIMER)
end
return reply
