-- Reference counts of blobs. An upload holds the first reference, from before its first byte until it ends or expires,
-- so every blob in the store is either counted or in unusedBlobsKey. A count that has reached 0 never rises again.
-- A blob list is a string of blob IDs or ranges (BLOB_ID:OFFSET:LENGTH), separated by spaces.
-- uses: timers
local UPLOAD_TTL = 15000
local BLOB_ID_PATTERN = '(%w+)%S*'
local DELETE_AGAIN_SCORE = '0' -- in unusedBlobsKey: a deletion in progress may have preceded the blob's last write
local MAX_INLINE_BYTES = 65536 -- ticket.MaxInlineBytes

-- Returns a reply value that resolveBlobRanges in blob_reader.go replaces with the bytes of a range.
local function newBlobValue(range)
  return range ~= '' and { ok = range } or ''
end

local function sliceBlob(blobId, offset, length)
  return length > 0 and newBlobValue(string.format('%s:%d:%d', blobId, offset, length)) or ''
end

-- Returns the length of a string or of a blob value.
local function getValueLength(value)
  return type(value) == 'table' and tonumber(string.match(value.ok, '%d+$')) or #value
end

-- Adds member to a sorted set of take_blob_work.lua.
local function addBlobWork(key, member, score)
  call('ZADD', key, score or formatInteger(now), member)
  setTimer(BLOB_TIMER, now)
end

local function canRetainBlobs(blobList)
  for blobId in string.gmatch(blobList, BLOB_ID_PATTERN) do
    if call('HEXISTS', blobReferencesKey(), blobId) == 0 then
      return false
    end
  end
  return true
end

local function retainBlobs(blobList, referenceCount)
  for blobId in string.gmatch(blobList, BLOB_ID_PATTERN) do
    call('HINCRBY', blobReferencesKey(), blobId, formatInteger(referenceCount))
  end
end

local function releaseBlobs(blobList)
  for blobId in string.gmatch(blobList, BLOB_ID_PATTERN) do
    if call('HINCRBY', blobReferencesKey(), blobId, '-1') <= 0 then
      call('HDEL', blobReferencesKey(), blobId)
      addBlobWork(unusedBlobsKey(), blobId)
    end
  end
end

-- Returns the blobs that a ticket holds until it is deleted.
local function listInputBlobs(ticket)
  return ticket.inputRange .. ' ' .. ticket.inputFiles .. ' ' .. ticket.inheritedBlobs
end

-- Returns the blobs that a ticket holds until its next attempt.
local function listResultBlobs(ticket)
  return ticket.resultBlob .. ' ' .. ticket.outputFiles
end
