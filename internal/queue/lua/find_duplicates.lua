-- Looks up the idempotency keys of one request's jobs. It writes nothing, so it runs on a full Redis.
--
-- ARGV[1...] for each job:
--   taskName: the task
--   options: a jobOptions (see job_group.go) that has an idempotency key, as JSON
-- Returns the list that enqueue.lua returns: three values for each job whose idempotency key exists.
-- It ends at the first job whose request differs.
-- uses: idempotency
local jobValues = ARGV
local VALUES_PER_JOB = 2

local duplicates = {}
for i = 1, #jobValues, VALUES_PER_JOB do
  local taskName, options = jobValues[i], cjson.decode(jobValues[i + 1])
  local entryKey = idempotencyEntryKey(taskName, options.key)
  local entry = call('GET', entryKey)
  if entry then
    local existingId = matchIdempotencyEntry(entry, options.digest)
    duplicates[#duplicates + 1] = (i - 1) / VALUES_PER_JOB
    duplicates[#duplicates + 1] = existingId
    duplicates[#duplicates + 1] = isAlias(existingId, entryKey) and 1 or 0
    if existingId == '' then
      break
    end
  end
end
return duplicates
