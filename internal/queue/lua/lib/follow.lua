-- The output of a followed ticket's earlier attempts, which a new attempt would otherwise delete before
-- the follower has read it. followKey exists only for a followed ticket, which is also a watched one.
-- Its fields are 'bytes', the size of the retained output; 'oldest', the first attempt that still has its
-- bytes; 'blobs', the blob list of the retained results; and for each attempt and stream, the packed result of readStream.
-- uses: output

-- Makes the ticket's attempts be retained, from firstAttempt on. It has no effect on a followed ticket.
local function markFollowed(id, firstAttempt)
  if call('EXISTS', followKey(id)) == 0 then
    allowWritesOverMaxmemory()
    call('HSET', followKey(id), 'bytes', '0', 'oldest', formatInteger(firstAttempt))
  end
end

local function getRetainedField(stream, attempt)
  return stream .. formatInteger(attempt)
end

-- Returns a retained stream in the form of readStream's result, or nil.
local function loadRetainedStream(ticket, stream, attempt)
  local packed = call('HGET', followKey(ticket.id), getRetainedField(stream, attempt))
  return packed and cmsgpack.unpack(packed) or nil
end

-- Replaces an attempt's retained output with its size, which a follower sees as a truncation.
-- Returns the number of bytes freed.
local function evictAttempt(ticket, attempt)
  local freedBytes = 0
  for _, stream in ipairs(STREAMS) do
    local stored = loadRetainedStream(ticket, stream, attempt)
    if stored and type(stored[1]) == 'string' and type(stored[3]) == 'string' then -- a blob takes no memory
      freedBytes = freedBytes + #stored[1] + #stored[3]
      call('HSET', followKey(ticket.id), getRetainedField(stream, attempt), cmsgpack.pack({ '', stored[2] + #stored[3], '', 'retention' }))
    end
  end
  return freedBytes
end

-- Retains the output of the attempt that has ended, if the ticket is followed. It then evicts the
-- oldest attempts, but never this one, while the retained output exceeds MAX_RETAINED_BYTES.
local function retainOutput(ticket)
  local MAX_RETAINED_BYTES = 16 * 1024 * 1024
  local MAX_EVICTED_ATTEMPTS = 100
  local key = followKey(ticket.id)
  -- After an unstarted run the attempt is retained already, and its output has been cleared.
  local state = call('HMGET', key, 'bytes', 'oldest')
  if not state[1] or call('HEXISTS', key, getRetainedField('out', ticket.attempt)) == 1 then
    return
  end
  local retainedBytes, oldestAttempt = tonumber(state[1]), tonumber(state[2])
  if ticket.resultBlob ~= '' then
    retainBlobs(ticket.resultBlob, 1)
    call('HSET', key, 'blobs', (call('HGET', key, 'blobs') or '') .. ' ' .. ticket.resultBlob)
  end
  retainedBytes = retainedBytes + getStoredOutputSize(ticket)
  for _, stream in ipairs(STREAMS) do
    call('HSET', key, getRetainedField(stream, ticket.attempt), cmsgpack.pack(readStream(ticket, stream, 0)))
  end
  local evictionEnd = math.min(ticket.attempt, oldestAttempt + MAX_EVICTED_ATTEMPTS)
  while retainedBytes > MAX_RETAINED_BYTES and oldestAttempt < evictionEnd do
    retainedBytes = retainedBytes - evictAttempt(ticket, oldestAttempt)
    oldestAttempt = oldestAttempt + 1
  end
  call('HSET', key, 'bytes', formatInteger(retainedBytes), 'oldest', formatInteger(oldestAttempt))
end

-- Returns the number and the stream of the retained attempt that a follower reads next, or nil if that is
-- the current attempt. The follower has read attempt up to offset; offset is -1 if it has not begun.
local function findRetainedStream(ticket, stream, attempt, offset)
  local stored = loadRetainedStream(ticket, stream, attempt)
  if stored and (offset < stored[2] + getValueLength(stored[3]) or attempt >= ticket.attempt) then
    return attempt, stored
  end
  stored = loadRetainedStream(ticket, stream, attempt + 1)
  return stored and attempt + 1, stored
end
