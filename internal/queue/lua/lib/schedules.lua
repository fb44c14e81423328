-- Task schedules. The next run time stays stored while all hosts are down, for one catch-up run.
-- A next run time of 0 means that Go has yet to compute the first one.
-- uses: timers

-- Returns the schedule as JSON and its next run time, or '' and 0.
local function loadSchedule(taskName)
  local packed = call('HGET', schedulesKey(), taskName)
  if not packed then
    return '', 0
  end
  return cmsgpack.unpack(packed)
end

local function saveSchedule(taskName, schedule, nextRunAt)
  call('HSET', schedulesKey(), taskName, cmsgpack.pack(schedule, nextRunAt))
end

-- Sets the task's schedule, or deletes it if schedule is ''. An unchanged one keeps its next run time.
local function setSchedule(taskName, schedule)
  if schedule == '' then
    call('HDEL', schedulesKey(), taskName)
    clearTimer(SCHEDULE_TIMER .. taskName)
    return
  end
  local storedSchedule, nextRunAt = loadSchedule(taskName)
  if storedSchedule ~= schedule then
    nextRunAt = 0
    saveSchedule(taskName, schedule, nextRunAt)
  end
  setTimer(SCHEDULE_TIMER .. taskName, nextRunAt)
end
