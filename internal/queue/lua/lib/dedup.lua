-- Deduplication of requests that are not idempotent: repeated after a lost reply, they would find
-- another state, and so have a second effect or a different result.
local DEDUP_TTL_SECONDS = '120'

local function isDuplicateRequest(requestId)
  return call('EXISTS', dedupKey(requestId)) == 1
end

local function markRequestCompleted(requestId)
  call('SET', dedupKey(requestId), '', 'EX', DEDUP_TTL_SECONDS)
end
