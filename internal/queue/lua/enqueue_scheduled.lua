-- Enqueues the jobs of a task's due schedules and sets the time of the next run. Only the first call for a run has an effect.
--
-- ARGV[1] taskName: the task
-- ARGV[2] ttl: the tickets' TTL once they are finished; negative for no expiry
-- ARGV[3] priority: their priority
-- ARGV[4] schedule: the schedules, as process_timers.lua returned them
-- ARGV[5] runAt: the time of this run, or 0 to set only the time of the first
-- ARGV[6] nextRunAt: the time of the next run
-- ARGV[7...] the values of readScheduledJob for each job
-- Returns { the number of jobs skipped because of an unfinished ticket }, INDEXING, or nil if no run was due.
-- uses: scheduled_runs schedules
local taskName = ARGV[1]
local ttl = tonumber(ARGV[2])
local priority = tonumber(ARGV[3])
local schedule = ARGV[4]
local runAt = tonumber(ARGV[5])
local nextRunAt = tonumber(ARGV[6])
local jobValues, firstJobIndex = ARGV, 7

local storedSchedule, storedRunAt = loadSchedule(taskName)
if storedSchedule ~= schedule or storedRunAt ~= runAt or not getTask(taskName).registered then
  return nil
end
allowWritesOverMaxmemory()
local jobs = {}
for i = firstJobIndex, #jobValues, VALUES_PER_SCHEDULED_JOB do
  jobs[#jobs + 1] = readScheduledJob(taskName, ttl, priority, jobValues, i)
  if needsIndexing(jobs[#jobs]) then
    return INDEXING
  end
end
saveSchedule(taskName, schedule, nextRunAt)
setTimer(SCHEDULE_TIMER .. taskName, nextRunAt)

local onConflict = getTask(taskName).onConflict
local supersedes = onConflict == 'coalesce' or onConflict == 'replace'
local skippedCount = 0
for _, job in ipairs(jobs) do
  if (not supersedes and overlapsPreviousRun(job)) or isSkippedByConflict(job) then
    call('HINCRBY', taskKey(taskName), 'skipped', 1)
    skippedCount = skippedCount + 1
  else
    enqueueScheduledJob(job)
  end
end
return { skippedCount }
