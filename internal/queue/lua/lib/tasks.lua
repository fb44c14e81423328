-- Task policies and the limits that they set.
local taskCache = {}

-- Returns the task's policy (see policy.go) with three more fields: paused, registered (some source
-- defines the task) and statsMinute (the minute of its latest statistics snapshot).
local function getTask(taskName)
  local task = taskCache[taskName]
  if not task then
    local fields = call('HMGET', taskKey(taskName), 'policy', 'paused', 'offered', 'minute')
    task = fields[1] and cjson.decode(fields[1]) or {}
    task.paused, task.registered, task.statsMinute = fields[2], fields[3], tonumber(fields[4])
    taskCache[taskName] = task
  end
  return task
end

-- A task that no source registers is kept for as long as it has tickets or is paused.
local function deleteTaskIfUnused(taskName)
  local task = getTask(taskName)
  if not task.registered and not task.paused
    and call('EXISTS', unfinishedIndexKey(taskName), succeededIndexKey(taskName), failedIndexKey(taskName)) == 0 then
    call('DEL', taskKey(taskName), statsKey(taskName))
    call('SREM', taskNamesKey(), taskName)
  end
end

-- Returns the waitingFor code of what prevents the task's tickets from starting now, or nil.
-- The second result is the time at which that ends, if it is known.
-- With a domain, a slot that is reserved for another domain counts as taken.
local function getBlockReason(taskName, domain)
  local task = getTask(taskName)
  if task.paused then
    return 'paused'
  elseif not task.registered then
    return 'no_worker'
  end
  if task.limit then
    local freeSlots = task.limit - call('ZCARD', runningIndexKey(taskName))
    if freeSlots <= 0 then
      return 'concurrency_limit'
    elseif freeSlots == 1 and domain then
      local reservation = call('HMGET', taskKey(taskName), 'reservedDomain', 'reservedUntil')
      local reservedDomain, reservedUntil = reservation[1], tonumber(reservation[2])
      if reservedDomain and reservedDomain ~= domain and now < reservedUntil then
        return 'concurrency_limit', reservedUntil
      end
    end
  end
  if task.rate then
    local oldestStart = call('LINDEX', recentStartsKey(taskName), formatInteger(task.rate - 1))
    if oldestStart and oldestStart + task.window >= now then
      return 'rate_limit', oldestStart + task.window + 1
    end
  end
end
