-- Reads the oldest entries of the outbox, up to about MAX_REPLY_BYTES.
--
-- ARGV[1] maxEntries: the maximum number of entries
-- ARGV[2] afterVersion: entries up to this version are skipped
-- Returns { 1 if more entries are left and otherwise 0, then for each entry { id, version } or,
-- if the ticket is finished, { id, version, summary, stdout, stderr, message, manifest of its files, steps } }.
-- uses: record
local maxEntries = tonumber(ARGV[1])
local afterVersion = ARGV[2]
local MAX_REPLY_BYTES = 4 * 1024 * 1024
local PAST_ATTEMPT_BYTES = 2048

-- The range has one entry more than maxEntries, which shows whether any are left.
local entries = call('ZRANGEBYSCORE', outboxKey(), '(' .. afterVersion, '+inf', 'WITHSCORES', 'LIMIT', 0, formatInteger(maxEntries + 1))
local reply = { 0 }
local replyBytes = 0
for i = 1, #entries, 2 do
  if #reply > maxEntries or replyBytes > MAX_REPLY_BYTES then
    reply[1] = 1
    break
  end
  local id, version = entries[i], tonumber(entries[i + 1])
  local ticket = loadTicket(id)
  if ticket and isFinished(ticket) then
    local message, manifest = loadMessage(ticket), newBlobValue(ticket.outputFiles)
    local steps = buildSteps(ticket)
    reply[#reply + 1] = {
      id, version, buildSummary(ticket), readStream(ticket, 'out', 0), readStream(ticket, 'err', 0), message, manifest, steps,
    }
    local outputBytes = math.min(ticket.out, ticket.outputLimit) + math.min(ticket.err, ticket.outputLimit)
    local attemptBytes = (ticket.failureCount + ticket.lossCount + #steps) * PAST_ATTEMPT_BYTES
    replyBytes = replyBytes + outputBytes + attemptBytes + getValueLength(message) + getValueLength(manifest) + #ticket.request + #ticket.error
  else
    reply[#reply + 1] = { id, version }
  end
end
return reply
