-- The catalog of task definitions. A source is one worklist file on one host. Each source that defines
-- a task has a registration { definition, policy, schedule, changed }, where changed is a sequence
-- number. The catalog has the definition that changed last among the live sources. If all have stopped,
-- it keeps its definition.
-- uses: timers tasks ready_queue schedules policy_sweep

-- Returns the task's registrations, by source.
local function loadRegistrations(taskName)
  local registrations = {}
  local fields = call('HGETALL', registrationsKey(taskName))
  for i = 1, #fields, 2 do
    registrations[fields[i]] = cmsgpack.unpack(fields[i + 1])
  end
  return registrations
end

-- Returns the registration that takes precedence, or nil if there is none. Sets isLive in each.
local function selectRegistration(taskName, registrations)
  local LIVE, IN_EFFECT, OTHER = 3, 2, 1
  local currentDefinition = call('HGET', catalogKey(), taskName)
  local selected, selectedRank = nil, 0
  for source, registration in pairs(registrations) do
    registration.isLive = call('SISMEMBER', stoppedSourcesKey(), source) == 0
    local rank = registration.isLive and LIVE or registration.definition == currentDefinition and IN_EFFECT or OTHER
    if rank > selectedRank or (rank == selectedRank and registration.changed > selected.changed) then
      selected, selectedRank = registration, rank
    end
  end
  return selected
end

-- Puts the selected registration into effect, or removes the task from the catalog if it has none.
-- removedByEdit means that a worklist dropped the task, as opposed to its source having expired.
local function resolveDefinition(taskName, removedByEdit)
  local registrations = loadRegistrations(taskName)
  local selected = selectRegistration(taskName, registrations)
  local previousPolicy = getTask(taskName)
  taskCache[taskName] = nil
  if previousPolicy.isWorkflow then
    removeQueueFromGroup(getQueueName(taskName, ''), WORKFLOW_GROUP)
  end
  if not selected then
    call('HDEL', catalogKey(), taskName)
    call('HDEL', taskKey(taskName), 'offered', 'conflict')
    if removedByEdit then
      setSchedule(taskName, '')
    end
    clearTimer(SCHEDULE_TIMER .. taskName)
    deleteTaskIfUnused(taskName)
    return
  end

  local conflictingSources = {}
  for source, registration in pairs(registrations) do
    if registration.isLive and registration.definition ~= selected.definition then
      conflictingSources[#conflictingSources + 1] = source
    end
  end
  table.sort(conflictingSources)
  call('HSET', catalogKey(), taskName, selected.definition)
  call('HSET', taskKey(taskName), 'policy', selected.policy, 'offered', '1', 'conflict', table.concat(conflictingSources, '\n'))
  call('SADD', taskNamesKey(), taskName)
  setSchedule(taskName, selected.schedule)
  if getTask(taskName).isWorkflow then
    addQueueToGroup(getQueueName(taskName, ''), WORKFLOW_GROUP)
  end
  unblockQueues(taskName)
  if previousPolicy.partitionLimit then
    releaseSaturatedLists(taskName)
  end
  startSweepIfNeeded(taskName, previousPolicy, getTask(taskName))
end

local function unregisterTask(source, taskName, removedByEdit)
  call('SREM', sourceTasksKey(source), taskName)
  call('HDEL', registrationsKey(taskName), source)
  resolveDefinition(taskName, removedByEdit)
end

local function incrementCatalogVersion()
  call('HSET', metadataKey(), 'catalog', formatInteger(reserveSequenceNumbers(1)))
end
