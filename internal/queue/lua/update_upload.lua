-- Begins, renews or ends an upload, which holds one reference to its blob for as long as its timer is set.
--
-- ARGV[1] blobId: the blob
-- ARGV[2] action: 'begin', 'renew' or 'end'
-- uses: blobs
local blobId = ARGV[1]
local action = ARGV[2]
local timerName = UPLOAD_TIMER .. blobId

allowWritesOverMaxmemory()
local isActive = call('ZSCORE', timersKey(), timerName)
if action == 'begin' and not canRetainBlobs(blobId) then -- a copy that the network delayed can arrive after 'end'
  retainBlobs(blobId, 1)
  setTimer(timerName, now + UPLOAD_TTL)
elseif action ~= 'end' and isActive then
  setTimer(timerName, now + UPLOAD_TTL)
elseif isActive then
  clearTimer(timerName)
  releaseBlobs(blobId)
elseif action == 'end' and not canRetainBlobs(blobId) then -- it expired, and may have been written after its deletion
  addBlobWork(unusedBlobsKey(), blobId, DELETE_AGAIN_SCORE)
end
