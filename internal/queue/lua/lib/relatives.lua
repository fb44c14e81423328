-- Reads of the tickets that a ticket refers to: its dependencies and its steps.
-- uses: ticket tasks

-- Returns the parts of an entry of dependencyListKey.
local function splitNamedId(entry)
  return string.sub(entry, 1, ID_BYTES), string.sub(entry, ID_BYTES + 1)
end

-- Returns the ID of one of the ticket's dependencies that is unfinished, or nil.
local function findUnfinishedDependency(ticket)
  return call('ZRANGEBYSCORE', dependencyStatesKey(ticket.id), '0', '0', 'LIMIT', '0', '1')[1]
end

-- Returns the tickets, names, runIf values and dependency indexes of the steps of a workflow run that has some.
local function loadSteps(runId)
  local ids, names, conditions, dependencyIndexes = {}, {}, {}, {}
  for i, entry in ipairs(call('LRANGE', stepsKey(runId), 0, -1)) do
    ids[i], names[i], conditions[i], dependencyIndexes[i] = cmsgpack.unpack(entry)
  end
  return loadTickets(ids), names, conditions, dependencyIndexes
end

-- Returns { name, id, status, reason, error, runIf, dependency indexes } for each step of the ticket.
local function buildSteps(ticket)
  local summaries = {}
  if ticket.hasSteps == 1 then
    local steps, names, conditions, dependencyIndexes = loadSteps(ticket.id)
    for i, step in ipairs(steps) do
      summaries[i] = { names[i], step.id, step.status, step.reason, step.error, conditions[i], dependencyIndexes[i] }
    end
  end
  return summaries
end

-- Under onConflict skip, other callers get the ticket too. An ID grants access, so they must not learn those of its dependencies.
local function hidesDependencies(ticket)
  return getTask(ticket.taskName).onConflict == 'skip'
end
