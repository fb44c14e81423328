-- The fence against format 1 scripts. It is a string in each key that they read or write first, where they expect
-- another type, so they fail with WRONGTYPE. Format 2 uses none of these names.

local function getFormat1Key(name)
  return PREFIX .. name
end

-- Returns the format 1 name of each key that is fenced permanently, mapped to the key that replaces it.
local function listFencedKeys()
  return {
    meta = metadataKey(),
    timers = timersKey(),
    runs = runsKey(),
    members = nodesKey(),
    clusters = clustersKey(),
    sources = sourcesKey(),
    schedules = schedulesKey(),
    outbox = outboxKey(),
    tasks = taskNamesKey(),
  }
end

local function fenceFormat1Key(name)
  call('SET', getFormat1Key(name), 'fenced')
end

local function fenceFormat1()
  for name in pairs(listFencedKeys()) do
    fenceFormat1Key(name)
  end
end
