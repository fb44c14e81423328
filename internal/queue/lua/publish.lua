-- Replaces the tasks that a source registers, and marks the source as live.
--
-- ARGV[1] source: the host and path of the worklist
-- ARGV[2] loadError: the error of its last load, or ''
-- ARGV[3] refreshOnly: '1' to leave the tasks of a known source as they are
-- ARGV[4] storageFormat: the version of the storage format, recorded if there is none yet
-- ARGV[5] publisherId: the ID of the calling process
-- ARGV[6...] for each task: its name, then its definition, policy and schedule (or '') as JSON
-- Returns 0 if refreshOnly is set and the source is unknown, and otherwise 1.
-- uses: sources format1_fence
local source = ARGV[1]
local loadError = ARGV[2]
local refreshOnly = ARGV[3] == '1'
local storageFormat = ARGV[4]
local publisherId = ARGV[5]
local taskValues, firstTaskIndex = ARGV, 6
local VALUES_PER_TASK = 4

if refreshOnly and call('HEXISTS', sourcesKey(), source) == 0 then
  return 0
end
allowWritesOverMaxmemory()
local wasStopped = refreshSource(source, publisherId, loadError)
if refreshOnly then
  if wasStopped then
    resolveSharedDefinitions(source)
  end
  return 1
end

-- Stores the source's registration of a task. Returns false if its definition is unchanged.
local function registerTask(taskName, registration)
  local registrations = loadRegistrations(taskName)
  local previous = registrations[source]
  if previous and previous.definition == registration.definition then
    return false
  end
  if not previous then
    -- A new source that repeats a definition is a host that restarted under a new name, not an edit.
    for _, other in pairs(registrations) do
      if other.definition == registration.definition then
        registration.changed = math.min(registration.changed, other.changed)
      end
    end
  end
  call('SADD', sourceTasksKey(source), taskName)
  call('HSET', registrationsKey(taskName), source, cmsgpack.pack(registration))
  resolveDefinition(taskName)
  return true
end

if call('SETNX', formatKey(), storageFormat) == 1 then -- Redis has lost its data since migrate.lua ran
  fenceFormat1()
end
local version = reserveSequenceNumbers(1)
local isPublished = {}
local catalogChanged = false
for i = firstTaskIndex, #taskValues, VALUES_PER_TASK do
  local taskName = taskValues[i]
  isPublished[taskName] = true
  local taskChanged = registerTask(taskName, {
    definition = taskValues[i + 1], policy = taskValues[i + 2], schedule = taskValues[i + 3], changed = version,
  })
  catalogChanged = catalogChanged or taskChanged
end
for _, taskName in ipairs(call('SMEMBERS', sourceTasksKey(source))) do
  if not isPublished[taskName] then
    unregisterTask(source, taskName, true)
    catalogChanged = true
  end
end
if wasStopped then
  resolveSharedDefinitions(source)
elseif catalogChanged then
  incrementCatalogVersion()
end
return 1
