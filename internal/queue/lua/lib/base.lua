-- The start of every script. Times and durations are milliseconds, unless a name gives another unit.
-- uses: keys
local call = redis.call

local serverTime = call('TIME')
local nowMicros = serverTime[1] * 1000000 + serverTime[2]
local now = math.floor(nowMicros / 1000)

-- Formats a command argument. Some Redis versions would send a large Lua number as 1e+8.
local function formatInteger(number)
  return string.format('%d', number)
end

-- Over maxmemory, Redis rejects a write that can use memory only if it is the script's first write.
-- Scripts that drain the backlog therefore begin with this empty write.
local function allowWritesOverMaxmemory()
  call('DEL', nonexistentKey())
end

-- Reserves count consecutive sequence numbers and returns the first. They never repeat or decrease.
local function reserveSequenceNumbers(count)
  local first = math.max(nowMicros, (call('HGET', metadataKey(), 'sequence') or 0) + 1)
  call('HSET', metadataKey(), 'sequence', formatInteger(first + count - 1))
  return first
end

-- Calls a variadic command on key with all of values. key may be nil.
local function callVariadic(command, key, values)
  local MAX_VALUES = 1000 -- even, so that no pair is split; unpack fails near 8,000
  local count = #values
  for first = 1, count, MAX_VALUES do
    local last = count - first < MAX_VALUES and count or first + MAX_VALUES - 1
    if key then
      call(command, key, unpack(values, first, last))
    else
      call(command, unpack(values, first, last))
    end
  end
end
