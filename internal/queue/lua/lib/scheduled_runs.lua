-- The tickets of schedules. The task's hash has the ID of each schedule's latest ticket, and in 'lastRun' that of the latest of all.
-- uses: conflicts
local VALUES_PER_SCHEDULED_JOB = 4

-- Returns the fields of a ticket. From values[firstIndex] on are the index of its schedule, its ID, its request and its partition.
local function readScheduledJob(taskName, ttl, priority, values, firstIndex)
  local scheduleIndex, id, request, partition = unpack(values, firstIndex, firstIndex + VALUES_PER_SCHEDULED_JOB - 1)
  return {
    id = id, taskName = taskName, request = request, priority = priority, partition = partition,
    keepRecord = 1, watched = 0, inputKind = NO_INPUT, ttl = ttl, isScheduled = 1,
    latestTicketField = scheduleIndex == '0' and 'scheduled' or 'scheduled:' .. scheduleIndex,
  }
end

local function needsIndexing(job)
  return getTask(job.taskName).onConflict == 'skip' and isOldestUnindexed(job.taskName, job.partition)
end

local function overlapsPreviousRun(job)
  local previousTicket = loadTicket(call('HGET', taskKey(job.taskName), job.latestTicketField) or '')
  return previousTicket and not isFinished(previousTicket)
end

local function isSkippedByConflict(job)
  return getTask(job.taskName).onConflict == 'skip' and findOldestUnfinished(job.taskName, job.partition)
end

local function enqueueScheduledJob(job)
  call('HSET', taskKey(job.taskName), job.latestTicketField, job.id, 'lastRun', job.id)
  supersedeOlderTickets(enqueueTicket(job), job.id, getTask(job.taskName).onConflict)
end
