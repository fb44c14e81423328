-- Enqueues the job of a schedule ahead of its time, which stays as it is.
--
-- ARGV[1] taskName: the task
-- ARGV[2] ttl: the ticket's TTL once it is finished; negative for no expiry
-- ARGV[3] priority: its priority
-- ARGV[4...] the values of readScheduledJob
-- Returns 'done', INDEXING, or 'conflict' because of an unfinished ticket.
-- uses: scheduled_runs dedup
local taskName = ARGV[1]
local ttl = tonumber(ARGV[2])
local priority = tonumber(ARGV[3])
local job = readScheduledJob(taskName, ttl, priority, ARGV, 4)

if isDuplicateRequest(job.id) then
  return 'done'
elseif needsIndexing(job) then
  return INDEXING
elseif overlapsPreviousRun(job) or isSkippedByConflict(job) then
  return 'conflict'
end
enqueueScheduledJob(job)
markRequestCompleted(job.id)
return 'done'
