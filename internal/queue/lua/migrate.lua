-- Runs one bounded step of the migration from format 1, or marks an empty environment as format 2.
-- The progress is in migrationKey, so any process can run the next step.
--
-- ARGV[1] storageFormat: the version of the current storage format
-- ARGV[2] observedDuration: the time for which the caller has been running this script without an error
-- Returns { 'done' }, { 'migrating' }, or { 'blocked', then a description of each format 1 boss that may be alive }.
-- uses: format1_tasks format1_groups
local storageFormat = ARGV[1]
local observedDuration = tonumber(ARGV[2])
local MAX_STEP_COST = 400

-- A boss sends a heartbeat at least once a second. It could not while Redis was unavailable, so
-- its silence counts only while the caller observes it.
local function listLiveBosses()
  local MAX_SILENCE = 5000
  local descriptions = {}
  local nodeFields = call('HGETALL', getFormat1Key('members'))
  for i = 1, #nodeFields, 2 do
    local nodeId, node = nodeFields[i], cmsgpack.unpack(nodeFields[i + 1])
    local lastHeartbeatAt = (call('ZSCORE', getFormat1Key('timers'), NODE_TIMER .. nodeId) or 0) - node.deadAfter
    local isFront = string.find(nodeId, '^front:')
    if not isFront and math.min(now - lastHeartbeatAt, observedDuration) < math.min(node.deadAfter, MAX_SILENCE) then
      descriptions[#descriptions + 1] = nodeId .. ' on host ' .. node.host
    end
  end
  table.sort(descriptions)
  return descriptions
end

-- The first write: it moves the keys of the whole environment, and fences them.
local function beginMigration()
  moveKey(getFormat1Key('tasks'), migrationStagingKey('unfencedTasks'))
  for name, key in pairs(listFencedKeys()) do
    moveKey(getFormat1Key(name), key)
  end
  moveKey(getFormat1Key('rosters'), poolStatusesKey())
  moveKey(getFormat1Key('permits'), fencingTokensKey())
  fenceFormat1()
  call('SET', formatKey(), storageFormat)
end

-- A phase does a bounded amount of work, and updates progress. It returns its cost, or nil at its end.

local function fenceNextTask()
  local taskName = call('SPOP', migrationStagingKey('unfencedTasks'))
  if taskName then
    fenceTask(taskName)
    call('SADD', migrationStagingKey('fencedTasks'), taskName)
    return 1
  end
end

local function convertTasks(progress)
  if not progress.taskName then
    progress.taskName, progress.stageIndex = call('SPOP', migrationStagingKey('fencedTasks')), 1
    return progress.taskName and 1 or nil
  end
  local cost, cursor = runTaskStage(progress.stageIndex, progress.taskName, progress.cursor)
  progress.cursor = cursor
  if not cost then
    progress.taskName = nil
  elseif not cursor then
    progress.stageIndex = progress.stageIndex + 1
  end
  return cost or 0
end

local function convertGroups(progress)
  local COST_PER_QUEUE, COST_PER_SEARCH = 4, 10
  if not progress.groupId then
    progress.groupId, progress.timerRank = findNextGroup(progress.timerRank or 0)
    return progress.timerRank and COST_PER_SEARCH
  end
  local queueCount = convertGroupQueues(progress.groupId)
  if queueCount == 0 then
    progress.groupId = nil
  end
  return queueCount * COST_PER_QUEUE
end

local packedProgress = call('GET', migrationKey())
local hasBegun = tonumber(call('GET', formatKey()) or 1) >= tonumber(storageFormat)
if hasBegun and not packedProgress then
  return { 'done' }
end
local liveBosses = hasBegun and {} or listLiveBosses()
if liveBosses[1] then
  return { 'blocked', unpack(liveBosses) }
end

allowWritesOverMaxmemory()
if not hasBegun then
  beginMigration()
end
local phases = { fenceNextTask, convertTasks, convertGroups }
local progress = packedProgress and cmsgpack.unpack(packedProgress) or { phaseIndex = 1 }
local stepCost = 0
while phases[progress.phaseIndex] do
  if stepCost >= MAX_STEP_COST then
    call('SET', migrationKey(), cmsgpack.pack(progress))
    return { 'migrating' }
  end
  local cost = phases[progress.phaseIndex](progress)
  if cost then
    stepCost = stepCost + cost
  else
    progress.phaseIndex = progress.phaseIndex + 1
  end
end
moveKey(getFormat1Key('large'), largeResultsKey())
call('DEL', migrationKey())
return { 'done' }
