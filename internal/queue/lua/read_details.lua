-- Reads what a ticket's record lacks: the start of its input, and its first dependencies and dependents.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] maxInputBytes: at least 1
-- ARGV[3] maxRelativeCount: of dependencies, and of dependents; from 1 to 1,000
-- Returns { inline input's start, its size, input range, dependencies, dependents }, or nil for an unknown ticket.
-- Each of the last two is { whether there are more, relative... }; a relative that is not in Redis has only an ID and a name.
-- uses: relatives
local id = ARGV[1]
local maxInputBytes = tonumber(ARGV[2])
local maxRelativeCount = tonumber(ARGV[3])

local function readRelatives(key)
  local ids, names = {}, {}
  for i, entry in ipairs(call('LRANGE', key, 0, formatInteger(maxRelativeCount - 1))) do
    ids[i], names[i] = splitNamedId(entry)
  end
  local reply = { call('LLEN', key) > #ids and 1 or 0 }
  for i, relative in ipairs(#ids > 0 and loadTickets(ids) or {}) do
    reply[i + 1] = relative
      and { ids[i], names[i], relative.status, relative.taskName, relative.reason, relative.isStep, relative.parentTask }
      or { ids[i], names[i] }
  end
  return reply
end

local ticket = loadTicket(id)
if not ticket then
  return nil
end
local excerpt, inputBytes = '', 0
if ticket.inputKind == BYTES_INPUT then
  excerpt = call('GETRANGE', getInputKey(ticket), 0, formatInteger(maxInputBytes - 1))
  inputBytes = call('STRLEN', getInputKey(ticket))
end
return { excerpt, inputBytes, ticket.inputRange, readRelatives(dependencyListKey(id)), readRelatives(dependentsKey(id)) }
