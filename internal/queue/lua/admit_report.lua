-- Checks whether Redis has memory and disk space for a large report, before the report is sent. If not, it extends the lease.
--
-- ARGV[1] id: the ticket ID
-- ARGV[2] token: the lease token
-- ARGV[3] scriptName: the script that stores the report: 'renew', 'postpone' or 'finish'
-- ARGV[4] disposition: a protocol.Disposition for 'finish'
-- ARGV[5] holdSupport: as in renew.lua
-- ARGV[6] messageBytes: the size of the job's message
-- ARGV[7] outputLimit: the number of bytes to store for each stream
-- ARGV[8] exceedsDisk: 1 if the disk has no space for the report
-- ARGV[9...] the output chunks (see storeOutput), with their lengths instead of their bytes
-- Returns 'hold' if the report must be sent again later.
-- uses: admission
local id = ARGV[1]
local token = ARGV[2]
local scriptName = ARGV[3]
local disposition = ARGV[4]
local holdSupport = ARGV[5]
local messageBytes = tonumber(ARGV[6])
local outputLimit = tonumber(ARGV[7])
local exceedsDisk = ARGV[8] == '1'
local chunkValues, firstChunkIndex = ARGV, 9

local ticket = loadRun(id, token)
local admission = ticket and admitReport(ticket, {
  outputLimit = outputLimit, chunkValues = chunkValues, firstChunkIndex = firstChunkIndex, hasOnlyLengths = true,
  messageBytes = messageBytes, disposition = scriptName == 'finish' and disposition or nil,
  isRunning = scriptName == 'renew', needsAcknowledgement = scriptName == 'renew' and holdSupport == '0',
  exceedsDisk = exceedsDisk, canWaitForFinish = scriptName == 'renew' and holdSupport == '2',
})
if exceedsDisk and admission == TRUNCATE then -- the script that stores the report does not know about the disk
  truncateResult(ticket)
  saveTicket(ticket)
end
return admission
