-- Output storage. A stream ('out' or 'err') is one string: a head with its first bytes, then a ring
-- buffer with its last bytes. ticket[stream] is the stream's full size, which locates the start of the ring.
-- An offset counts from the start of the stream, and a position from the start of the stored string.
-- Once the attempt has ended, a large result moves to ticket.resultBlob, where each stream is its head and then its tail.
-- uses: blobs
local STREAMS = { 'out', 'err' } -- indexed by ticket.Stream + 1
local TRUNCATED_TAIL_BYTES = 4096
local SMALL_RESULT_BYTES = 4096 -- output and message up to this total are stored even if Redis is full
local VALUES_PER_CHUNK = 3
local KEEPS_TAIL, KEEPS_NOTHING = 1, 2 -- values of ticket.outputTruncated; see truncateResult and reconcileResult

-- Returns the capacities of the head and of the ring buffer, in bytes.
local function getBufferSizes(ticket)
  if ticket.outputTruncated ~= 0 then
    return 0, ticket.outputTruncated == KEEPS_TAIL and TRUNCATED_TAIL_BYTES or 0
  end
  local headSize = math.floor(ticket.outputLimit / 2)
  return headSize, ticket.outputLimit - headSize
end

-- Calls visit(offset, position, length) for each contiguous stored segment of [offset, endOffset).
local function forEachSegment(ticket, offset, endOffset, visit)
  local headSize, tailSize = getBufferSizes(ticket)
  while offset < endOffset do
    local position = offset < headSize and offset or headSize + (offset - headSize) % tailSize
    local length = math.min(endOffset - offset, headSize + tailSize - position)
    visit(offset, position, length)
    offset = offset + length
  end
end

-- Returns the number of the stream's bytes that truncation has kept.
local function getKeptSize(ticket, stream)
  local headSize, tailSize = getBufferSizes(ticket)
  return math.min(ticket[stream], headSize + tailSize)
end

-- Returns a string or a blob value. The range must be within the head or within the tail.
local function readRange(ticket, stream, offset, endOffset)
  if ticket.resultBlob ~= '' then
    local droppedBytes = offset < getBufferSizes(ticket) and 0 or ticket[stream] - getKeptSize(ticket, stream)
    local streamPosition = stream == 'err' and getKeptSize(ticket, 'out') or 0
    return sliceBlob(ticket.resultBlob, streamPosition + offset - droppedBytes, endOffset - offset)
  end
  local segments = {}
  forEachSegment(ticket, offset, endOffset, function(_, position, length)
    local lastPosition = position + length - 1
    segments[#segments + 1] = call('GETRANGE', streamKey(stream, ticket.id), formatInteger(position), formatInteger(lastPosition))
  end)
  return table.concat(segments)
end

-- Returns what is stored from offset on: { head bytes, the offset of the tail, tail bytes, a ticket.TruncationCause }.
local function readStream(ticket, stream, offset)
  local headSize, tailSize = getBufferSizes(ticket)
  local size = ticket[stream]
  local tailOffset = math.min(size, math.max(offset, headSize, size - tailSize))
  return {
    readRange(ticket, stream, offset, math.min(headSize, size)), tailOffset, readRange(ticket, stream, tailOffset, size),
    ticket.outputTruncated == KEEPS_TAIL and 'redis_full' or ticket.outputTruncated == KEEPS_NOTHING and 'discarded' or '',
  }
end

local function readLastBytes(ticket, stream, count)
  local stored = readStream(ticket, stream, math.max(0, ticket[stream] - count))
  return stored[1] .. stored[3]
end

-- Returns the last contiguous bytes of stderr. For a result in a blob, attach_result.lua has kept them.
local function readStderrTail(ticket)
  local STDERR_TAIL_BYTES = 2048
  if ticket.resultBlob ~= '' then
    return call('GET', streamKey('err', ticket.id)) or ''
  end
  local headSize, tailSize = getBufferSizes(ticket)
  local contiguousBytes = ticket.err > headSize + tailSize and tailSize or ticket.err
  return readLastBytes(ticket, 'err', math.min(contiguousBytes, STDERR_TAIL_BYTES))
end

local function writeStream(ticket, stream, offset, bytes)
  local endOffset = offset + #bytes
  local firstNewOffset = math.max(offset, ticket[stream]) -- a repeated call writes nothing twice
  local function writeSegment(segmentOffset, position, length)
    local skipped = segmentOffset - offset
    local segment = length == #bytes and bytes or string.sub(bytes, skipped + 1, skipped + length)
    call('SETRANGE', streamKey(stream, ticket.id), formatInteger(position), segment)
  end
  local headSize, tailSize = getBufferSizes(ticket)
  forEachSegment(ticket, firstNewOffset, math.min(endOffset, headSize), writeSegment)
  forEachSegment(ticket, math.max(firstNewOffset, headSize, endOffset - tailSize), endOffset, writeSegment)
  ticket[stream] = math.max(ticket[stream], endOffset)
end

-- Returns the size of the output in Redis.
local function getStoredOutputSize(ticket)
  return ticket.resultBlob == '' and getKeptSize(ticket, 'out') + getKeptSize(ticket, 'err') or 0
end

local function getMessageSize(ticket)
  return ticket.hasMessage == 1 and call('STRLEN', messageKey(ticket.id)) or 0
end

-- Returns a value that changes whenever the ticket's result does.
local function getResultVersion(ticket)
  return string.format('%d %d %d %d %d %s', ticket.sequence, ticket.attempt, ticket.out, ticket.err, getMessageSize(ticket), ticket.token)
end

-- Registers the result of a finished ticket that Redis has, for admission.lua and for the blob store.
local function addLargeResult(ticket)
  call('SADD', largeResultsKey(), ticket.id)
  local largestSize = math.max(getKeptSize(ticket, 'out'), getKeptSize(ticket, 'err'), getMessageSize(ticket))
  if largestSize > MAX_INLINE_BYTES and call('HEXISTS', metadataKey(), 'blobStore') == 1 then
    addBlobWork(unmovedResultsKey(), ticket.id)
  end
end

-- Returns whether the ticket was in largeResultsKey because of its own result.
local function removeLargeResult(ticket)
  local canBeLarge = ticket.out + ticket.err > SMALL_RESULT_BYTES or ticket.hasMessage == 1
  return canBeLarge and call('SREM', largeResultsKey(), ticket.id) + call('ZREM', unmovedResultsKey(), ticket.id) > 0
end

local function deleteMessage(ticket)
  call('DEL', messageKey(ticket.id))
  ticket.hasMessage = 0
end

-- Keeps only the last TRUNCATED_TAIL_BYTES of each stream for the rest of the attempt, and deletes a large message.
local function truncateResult(ticket)
  removeLargeResult(ticket)
  if getMessageSize(ticket) > SMALL_RESULT_BYTES then
    deleteMessage(ticket)
  end
  if ticket.outputLimit < 2 * TRUNCATED_TAIL_BYTES then -- its ring buffer is smaller already
    return
  end
  local tails = { readLastBytes(ticket, 'out', TRUNCATED_TAIL_BYTES), readLastBytes(ticket, 'err', TRUNCATED_TAIL_BYTES) }
  ticket.outputTruncated = KEEPS_TAIL
  for i, stream in ipairs(STREAMS) do
    call('DEL', streamKey(stream, ticket.id))
    ticket[stream] = ticket[stream] - #tails[i]
    writeStream(ticket, stream, ticket[stream], tails[i])
  end
end

-- Frees the spare capacity of the streams: SETRANGE allocates twice a string's size, or 1 MiB more if that is less.
local function compactOutput(ticket)
  local MAX_COMPACTED_BYTES = 16 * 1024 * 1024 -- a longer copy would block Redis for little gain
  for _, stream in ipairs(STREAMS) do
    if ticket.resultBlob == '' and ticket[stream] > SMALL_RESULT_BYTES and math.min(ticket[stream], ticket.outputLimit) <= MAX_COMPACTED_BYTES then
      local key = streamKey(stream, ticket.id)
      call('BITOP', 'OR', key, key) -- an exact copy that does not pass through Lua
    end
  end
end

-- Stores output chunks. From values[firstIndex] on, each has three values: its ticket.Stream, its offset
-- (-1 to append) and its bytes.
local function storeOutput(ticket, values, firstIndex)
  for i = firstIndex, #values, VALUES_PER_CHUNK do
    local stream, offset, bytes = STREAMS[tonumber(values[i]) + 1], tonumber(values[i + 1]), values[i + 2]
    writeStream(ticket, stream, offset < 0 and ticket[stream] or offset, bytes)
  end
end

local function storeMessage(ticket, message)
  if message ~= '' then
    call('SET', messageKey(ticket.id), message)
    ticket.hasMessage = 1
  end
end

-- Deletes both streams and the message from Redis.
local function deleteStoredResult(ticket)
  removeLargeResult(ticket)
  call('DEL', streamKey('out', ticket.id), streamKey('err', ticket.id), messageKey(ticket.id))
  ticket.out, ticket.err, ticket.hasMessage, ticket.outputTruncated = 0, 0, 0, 0
end

-- Deletes both streams, the message and the output files.
local function clearOutput(ticket)
  if ticket.out + ticket.err + ticket.hasMessage > 0 then
    deleteStoredResult(ticket)
  end
  if ticket.hasOptionalFields then
    releaseBlobs(listResultBlobs(ticket))
    ticket.resultBlob, ticket.blobMessageBytes, ticket.outputFiles = '', 0, ''
  end
end
