-- Reads one stream from the reader's offset, or from its start if another attempt has begun.
-- A follower first gets the retained attempts that it has not read, one in each call.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] follow: '1' to have the ticket's later changes published and its attempts retained
-- ARGV[3] streamIndex: a ticket.Stream
-- ARGV[4] generation: the ticket's sequence number at the previous read, or 0
-- ARGV[5] attempt: the attempt of the previous read; in a first read, the one to begin with, or 0
-- ARGV[6] offset: the offset at which the previous read ended
-- ARGV[7] maxBytes: see limitReply
-- Returns { status, 1 if a later attempt can be read, generation, attempt, the result of readStream, 1 if that
-- is a retained stream, which begins at offset 0, the message of a running job }, or nil for an unknown ticket.
-- uses: inspection follow reply_size
local id = ARGV[1]
local follow = ARGV[2] == '1'
local stream = STREAMS[tonumber(ARGV[3]) + 1]
local generation = tonumber(ARGV[4])
local attempt = tonumber(ARGV[5])
local offset = tonumber(ARGV[6])

local ticket = loadAndWatchTicket(id, follow)
if not ticket then
  return nil
end
if follow and not isFinished(ticket) then
  markFollowed(id, math.max(ticket.attempt, 1))
end

local isFirstRead, isSameGeneration = generation == 0, generation == ticket.sequence
if follow and (attempt > 0 or not isFirstRead) then
  local isRetried = not isFirstRead and not isSameGeneration
  local retainedAttempt, stored = findRetainedStream(ticket, stream, isRetried and 1 or attempt, isSameGeneration and offset or -1)
  if stored then
    return limitReply({ ticket.status, retainedAttempt < ticket.attempt and 1 or 0, ticket.sequence, retainedAttempt, stored, 1, '' })
  end
end

-- An unstarted run decrements ticket.attempt, but a reader must not return to an attempt that it has read.
local currentAttempt = isSameGeneration and math.max(ticket.attempt, attempt) or ticket.attempt
if not isSameGeneration or ticket.attempt ~= attempt then
  offset = 0
end
local liveMessage = ticket.status == ASSIGNED and ticket.hasMessage == 1 and call('GET', messageKey(id)) or ''
return limitReply({ ticket.status, 0, ticket.sequence, currentAttempt, readStream(ticket, stream, offset), 0, liveMessage })
