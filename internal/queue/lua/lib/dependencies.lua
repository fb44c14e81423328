-- The edges between tickets, and the conditions of dependents. A dependent follows the changes of its dependencies
-- until it is released, and keeps their results from then on.
-- uses: retry conflicts
local UNFINISHED_SCORE = '0' -- in dependencyStatesKey; a finished dependency has its sequence number
local RELEASE, SKIP, WAIT = 'release', 'skip', 'wait'

local function countDependencyOutcome(ticket, outcome, increment)
  ticket.erroredDependencyCount = ticket.erroredDependencyCount + (outcome ~= SUCCESS and increment or 0)
  ticket.failedDependencyCount = ticket.failedDependencyCount + (outcome == FAILURE and increment or 0)
end

-- Returns the score of dependency for dependentCount tickets with the fields of ticket, which take its result if it has one.
local function readDependencyState(ticket, dependency, dependentCount)
  if not isFinished(dependency) then
    return UNFINISHED_SCORE
  end
  retainResult(getEntryId(dependency), dependentCount)
  countDependencyOutcome(ticket, getOutcome(dependency), 1)
  return formatInteger(dependency.sequence)
end

-- Stores the dependents' side of the edges of addDependencies. states alternates scores and IDs.
local function storeDependencies(template, dependentIds, entries, states)
  template.dependencyCount, template.waitReason = #entries, 'dependency'
  for _, id in ipairs(dependentIds) do
    callVariadic('ZADD', dependencyStatesKey(id), states)
    callVariadic('RPUSH', dependencyListKey(id), entries)
  end
end

-- Makes the new tickets dependentIds, which the caller then stores with the fields of template, wait for dependencies.
-- Each of entries is the ID of an existing ticket, followed by the name under which the dependents know it.
local function addDependencies(template, dependentIds, entries)
  local BATCH_SIZE = 500
  local states, isAdded, hasResult = {}, {}, false
  for first = 1, #entries, BATCH_SIZE do
    local ids, flagged = {}, {}
    for i = first, math.min(first + BATCH_SIZE - 1, #entries) do
      ids[i - first + 1] = string.sub(entries[i], 1, ID_BYTES)
    end
    for _, dependency in ipairs(loadTickets(ids)) do
      if not isAdded[dependency.id] then
        isAdded[dependency.id], hasResult = true, hasResult or isFinished(dependency)
        callVariadic('RPUSH', dependentsKey(dependency.id), dependentIds)
        states[#states + 1] = readDependencyState(template, dependency, #dependentIds)
        states[#states + 1] = dependency.id
        flagged[#flagged + 1] = dependency.hasDependents == 0 and dependency or nil
        dependency.hasDependents = 1
      end
    end
    saveTickets(flagged)
  end
  storeDependencies(template, dependentIds, entries, states)
  if hasResult then
    for _, id in ipairs(dependentIds) do
      addGraphEvent({ kind = 'evaluate', id = id })
    end
  end
end

-- Releases the results in states, which alternates the IDs of dependencies and their scores.
local function releaseResults(states)
  for i = 1, #states, 2 do
    if states[i + 1] ~= UNFINISHED_SCORE then
      releaseResult(getEntryId({ id = states[i], sequence = tonumber(states[i + 1]) }))
    end
  end
end

-- Makes a step that is about to be retried follow its dependencies again, from their present states.
-- stepsById holds the current ticket of each earlier step of its run.
local function resetDependencies(step, stepsById)
  local states = call('ZRANGE', dependencyStatesKey(step.id), 0, -1, 'WITHSCORES')
  step.isReleased, step.erroredDependencyCount, step.failedDependencyCount = 0, 0, 0
  local newStates = {}
  for i = 1, #states, 2 do
    newStates[i], newStates[i + 1] = readDependencyState(step, stepsById[states[i]], 1), states[i]
  end
  if newStates[1] then
    callVariadic('ZADD', dependencyStatesKey(step.id), newStates)
  end
  releaseResults(states)
end

-- Returns RELEASE, SKIP or WAIT.
local function evaluateCondition(ticket)
  if ticket.runIf == '' and ticket.erroredDependencyCount > 0 then
    return SKIP
  elseif findUnfinishedDependency(ticket) then
    return WAIT
  end
  return (ticket.runIf ~= 'failure' or ticket.failedDependencyCount > 0) and RELEASE or SKIP
end

local function formatUuid(id)
  local format = string.gsub('xxxx-xx-xx-xx-xxxxxx', 'x', '%%02x')
  return string.format(format, string.byte(id, 1, ID_BYTES))
end

-- Releases or skips a ticket that waits for its dependencies, if its condition is decided. Always saves it.
-- causeId is the dependency that has just finished, or nil.
local function resolveDependent(ticket, causeId)
  local decision = ticket.waitReason == 'dependency' and ticket.awaitsEvaluation == 0 and evaluateCondition(ticket) or WAIT
  if decision == WAIT then
    saveTicket(ticket)
    return
  end
  dequeueTicket(ticket)
  if decision == RELEASE then
    ticket.isReleased, ticket.waitReason, ticket.dueAt = 1, ticket.dueAt > now and 'delay' or '', math.max(ticket.dueAt, now)
    requeueTicket(ticket, false)
    return
  end
  local cause = causeId and not hidesDependencies(ticket) and 'its dependency ' .. formatUuid(causeId) or 'a dependency'
  ticket.reason = 'skipped'
  ticket.error = ticket.runIf == 'failure' and 'not run: runIf is "failure", and no dependency failed' or 'not run: ' .. cause .. ' did not succeed'
  ticket.isNeutralSkip = ticket.failedDependencyCount == 0 and 1 or 0
  finalizeTickets({ ticket })
end

-- Applies a 'finished' event to a dependent that is not released.
local function recordDependencyResult(ticket, event)
  call('ZADD', dependencyStatesKey(ticket.id), formatInteger(event.sequence), event.id)
  retainResult(getEntryId(event), 1)
  countDependencyOutcome(ticket, event.outcome, 1)
  resolveDependent(ticket, event.id)
end

-- Reports whether onConflict lets no further ticket join the ticket's partition.
local function hasPartitionConflict(ticket)
  return getTask(ticket.taskName).onConflict
    and (isOldestUnindexed(ticket.taskName, ticket.partition) or findOldestUnfinished(ticket.taskName, ticket.partition))
end

-- Applies a 'retried' event to a dependent that is not released. One that was skipped because of it
-- waits again, unless a manual retry of it would be a conflict.
local function discardDependencyResult(ticket, event)
  if call('ZADD', dependencyStatesKey(ticket.id), 'CH', UNFINISHED_SCORE, event.id) == 0 then -- by resetDependencies
    return
  end
  releaseResult(getEntryId(event))
  countDependencyOutcome(ticket, event.outcome, -1)
  if ticket.reason == 'skipped' and evaluateCondition(ticket) ~= SKIP and not hasPartitionConflict(ticket) then
    retryTicket(ticket, true)
  else
    saveTicket(ticket)
  end
end

-- Releases up to maxCount results of a deleted ticket's dependencies. Returns their number, and whether more are left.
local function deleteDependencies(id, maxCount)
  local states = call('ZPOPMIN', dependencyStatesKey(id), formatInteger(maxCount))
  releaseResults(states)
  call('UNLINK', dependencyListKey(id), grantedBlobsKey(id))
  return #states / 2, #states == 2 * maxCount
end
