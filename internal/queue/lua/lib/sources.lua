-- The lifecycle of a source. It is live while a process publishes it. It is stopped once the last such
-- process has exited or has been silent for SOURCE_REFRESH_TIMEOUT, and deleted SOURCE_TTL after that.
-- uses: catalog
local SOURCE_REFRESH_TIMEOUT = 20 * 1000
local SOURCE_TTL = 60 * 60 * 1000

-- Selects the definitions of the source's tasks again. Only a task with several sources has a choice.
local function resolveSharedDefinitions(source)
  for _, taskName in ipairs(call('SMEMBERS', sourceTasksKey(source))) do
    if call('HLEN', registrationsKey(taskName)) > 1 then
      resolveDefinition(taskName)
    end
  end
  incrementCatalogVersion()
end

local function deleteSilentPublishers(source)
  call('ZREMRANGEBYSCORE', publishersKey(source), '-inf', formatInteger(now - SOURCE_REFRESH_TIMEOUT))
end

-- Records that the process publisherId publishes the source. Returns true if the source was stopped.
local function refreshSource(source, publisherId, loadError)
  call('HSET', sourcesKey(), source, loadError)
  deleteSilentPublishers(source)
  call('ZADD', publishersKey(source), formatInteger(now), publisherId)
  setTimer(SOURCE_TIMER .. source, now + SOURCE_REFRESH_TIMEOUT)
  return call('SREM', stoppedSourcesKey(), source) == 1
end

local function stopSource(source)
  call('SADD', stoppedSourcesKey(), source)
  call('HSET', sourcesKey(), source, '')
  call('DEL', publishersKey(source))
  setTimer(SOURCE_TIMER .. source, now + SOURCE_TTL)
  resolveSharedDefinitions(source)
end

local function deleteSource(source)
  for _, taskName in ipairs(call('SMEMBERS', sourceTasksKey(source))) do
    unregisterTask(source, taskName, false)
  end
  call('HDEL', sourcesKey(), source)
  call('SREM', stoppedSourcesKey(), source)
  incrementCatalogVersion()
end
