-- The outbox lists the tickets whose history row may be out of date, in the order of their changes.
-- The history writer stores each one that is finished, and deletes the row of any other.
-- A ticket does not expire while it is in the outbox.
-- uses: timers
local HISTORY_TTL = 24 * 60 * 60 * 1000
local ADDED_TO_OUTBOX = 2 -- the value of ticket.keepRecord once the finished ticket was added to the outbox

-- History is enabled while its timer is set. Every role that has history extends the timer.
local function isHistoryEnabled()
  return call('ZSCORE', timersKey(), HISTORY_TIMER)
end

local function enableHistory()
  setTimer(HISTORY_TIMER, now + HISTORY_TTL)
end

local function appendOutbox(id)
  -- Writers sleep only on an empty outbox, so only its first entry needs a notification.
  if call('EXISTS', outboxKey()) == 0 then
    call('PUBLISH', outboxChannel(), '')
  end
  call('ZADD', outboxKey(), formatInteger(reserveSequenceNumbers(1)), id)
end

-- The caller must save the ticket.
local function recordCompletion(ticket)
  ticket.keepRecord = ADDED_TO_OUTBOX
  appendOutbox(ticket.id)
end

local function recordDeletion(ticket)
  if isHistoryEnabled() then
    appendOutbox(ticket.id)
  end
end
