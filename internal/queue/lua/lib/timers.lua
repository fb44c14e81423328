-- Timers. A timer's name is one of these type characters followed by its subject.
-- uses: ticket
local TICKET_TIMER = 't' -- entry ID: its due time, timeout, lease or TTL, depending on its status
local REMOTE_RUN_TIMER = 'c' -- entry ID: its callback time or timeout
local LIMIT_TIMER = 'r' -- task name: the end of a rate limit or slot reservation, or the next step of unblocking
local SATURATION_TIMER = 'p' -- the arguments of releaseSaturatedLists, as MessagePack: the time of that call
local SUPERSESSION_TIMER = 'u' -- task name, newline, partition: the next step of a supersession
local ALIAS_TIMER = 'a' -- ticket ID: the next step of deleting its aliases
local SCHEDULE_TIMER = 's' -- task name: its next scheduled run
local GROUP_TIMER = 'g' -- group ID: its expiry
local NODE_TIMER = 'm' -- node ID: its expiry
local SOURCE_TIMER = 'l' -- source: the time at which it counts as stopped, and then its expiry
local UPLOAD_TIMER = 'b' -- blob ID: the expiry of its upload
local BLOB_TIMER = 'd' -- no subject: the next call of take_blob_work.lua
local GRAPH_TIMER = 'e' -- no subject: the next step of handleGraphEvents
local WORKFLOW_TIMER = 'w' -- no subject: the next call of claim_workflow.lua
local BULK_TIMER = 'o' -- operation ID: its next step
local HISTORY_TIMER = 'h' -- no subject: the time at which history is disabled
local TICKET_TIMER_FORMAT = '>c1I8c16' -- TICKET_TIMER followed by ENTRY_ID_FORMAT
local MAX_TIMER_SLEEP = 5000

-- Makes sure that process_timers.lua is called by deadline.
local function requestTimerProcessing(deadline)
  -- process_timers.lua finds a distant deadline in a later call; only a near one needs a wakeup.
  if deadline - now < MAX_TIMER_SLEEP and deadline < tonumber(call('HGET', metadataKey(), 'wake') or 0) then
    call('HSET', metadataKey(), 'wake', formatInteger(math.max(deadline, now)))
    call('PUBLISH', timerChannel(), '')
  end
end

local function setTimer(name, deadline)
  call('ZADD', timersKey(), formatInteger(deadline), name)
  requestTimerProcessing(deadline)
end

local function clearTimer(name)
  call('ZREM', timersKey(), name)
end

-- Sets the ticket timer of each of tickets. getDeadline(ticket) returns its deadline.
local function setTicketTimers(tickets, getDeadline)
  local values = {}
  local earliestDeadline, previousDeadline, deadlineText = math.huge, nil, nil
  for i = 1, #tickets do
    local deadline = getDeadline(tickets[i])
    if deadline ~= previousDeadline then -- the tickets of one lease mostly share it
      previousDeadline, deadlineText = deadline, formatInteger(deadline)
      earliestDeadline = deadline < earliestDeadline and deadline or earliestDeadline
    end
    values[2 * i - 1] = deadlineText
    values[2 * i] = struct.pack(TICKET_TIMER_FORMAT, TICKET_TIMER, tickets[i].sequence, tickets[i].id)
  end
  callVariadic('ZADD', timersKey(), values)
  requestTimerProcessing(earliestDeadline)
end
