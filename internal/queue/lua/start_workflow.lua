-- Enqueues the steps of a claimed workflow run. A run that was retried keeps its steps: it retries those
-- that did not succeed, or all of them if the run had succeeded.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] token: the lease token
-- ARGV[3] errorMessage: why the steps cannot be built, or ''
-- ARGV[4...] for each step: its ID, its name, its task, its request, its partition, its runIf or '',
--   and one byte for each of its dependencies, with that step's index from 0
-- uses: follow graph
local id = ARGV[1]
local token = ARGV[2]
local errorMessage = ARGV[3]
local stepValues, firstStepIndex = ARGV, 4
local VALUES_PER_STEP = 7

local run = loadRun(id, token)
if not run or isRunningSteps(run) then
  return
end
allowWritesOverMaxmemory()
inlineHandling = 'armed'

-- Returns the IDs of the dependents of each step that has some, by the step's index from 1.
local function listDependents()
  local dependents = {}
  for i = firstStepIndex, #stepValues, VALUES_PER_STEP do
    local dependencyIndexes = stepValues[i + VALUES_PER_STEP - 1]
    for j = 1, #dependencyIndexes do
      local index = string.byte(dependencyIndexes, j) + 1
      local ids = dependents[index] or {}
      dependents[index], ids[#ids + 1] = ids, stepValues[i]
    end
  end
  return dependents
end

-- All steps are new and unfinished, so their edges need no reads and a constant number of commands per step.
local function enqueueSteps()
  local entries, packedSteps, dependents = {}, {}, listDependents()
  for i = firstStepIndex, #stepValues, VALUES_PER_STEP do
    local stepId, name, taskName, request, partition, runIf, dependencyIndexes = unpack(stepValues, i, i + VALUES_PER_STEP - 1)
    local step = setmetatable({
      id = stepId, taskName = taskName, request = request, partition = partition, runIf = runIf,
      parent = id, parentTask = run.taskName, isStep = 1, domain = run.stepDomain, priority = run.priority, labels = run.labels,
      inputKind = run.inputKind, inputRange = run.inputRange, inputFiles = run.inputFiles, inheritedBlobs = run.inheritedBlobs,
      keepRecord = 1, watched = run.watched, ttl = -1,
    }, TICKET_METATABLE)
    retainBlobs(listInputBlobs(step), 1)
    local dependencies, states = {}, {}
    for j = 1, #dependencyIndexes do
      local index = string.byte(dependencyIndexes, j)
      dependencies[j] = entries[index + 1]
      states[2 * j - 1], states[2 * j] = UNFINISHED_SCORE, stepValues[firstStepIndex + index * VALUES_PER_STEP]
    end
    if dependencies[1] then
      storeDependencies(step, { stepId }, dependencies, states)
    end
    if dependents[#entries + 1] then
      step.hasDependents = 1
      callVariadic('RPUSH', dependentsKey(stepId), dependents[#entries + 1])
    end
    enqueueTicket(step)
    if call('EXISTS', followKey(id)) == 1 then
      markFollowed(stepId, 1)
    end
    entries[#entries + 1] = stepId .. name
    packedSteps[#entries] = cmsgpack.pack(stepId, name, runIf, dependencyIndexes)
  end
  callVariadic('RPUSH', stepsKey(id), packedSteps)
  return #entries
end

local function retrySteps()
  local retriedCount, stepsById = 0, {}
  for _, step in ipairs((loadSteps(id))) do
    stepsById[step.id] = step
    if step.status == FAILED or run.rerunsAllSteps == 1 then
      resetDependencies(step, stepsById)
      retryTicket(step)
      stepsById[step.id] = loadTicket(step.id)
      retriedCount = retriedCount + 1
    end
  end
  return retriedCount
end

if run.stopReason ~= '' or (errorMessage ~= '' and run.hasSteps == 0) then
  run.reason, run.error = 'spawn', errorMessage
  endRun(run, 'terminal')
else
  run.unfinishedStepCount = run.hasSteps == 1 and retrySteps() or enqueueSteps()
  run.hasSteps, run.rerunsAllSteps = 1, 0
  if run.unfinishedStepCount == 0 then
    finishWorkflow(run)
  else
    call('HDEL', runsKey(), token)
    saveTicket(run)
    setWorkflowTimer(run)
    notifyWatchers(run)
  end
end
handleNewGraphEvents()
