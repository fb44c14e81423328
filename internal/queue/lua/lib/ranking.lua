-- The highest scores across one sorted set of each task.

-- Returns up to maxCount entries { taskName, member, score } with a positive score, highest first. Of equal scores,
-- that of the earlier task comes first. getKey returns the key of a task's sorted set.
local function listHighestScores(taskNames, getKey, maxCount)
  local entries = {}
  for _, taskName in ipairs(taskNames) do
    local exclusiveMin = '(' .. formatInteger(entries[maxCount] and entries[maxCount].score or 0)
    local candidates = call('ZREVRANGEBYSCORE', getKey(taskName), '+inf', exclusiveMin, 'WITHSCORES', 'LIMIT', '0', formatInteger(maxCount))
    for i = 1, #candidates, 2 do
      local score, index = tonumber(candidates[i + 1]), #entries + 1
      while index > 1 and entries[index - 1].score < score do
        index = index - 1
      end
      table.insert(entries, index, { taskName = taskName, member = candidates[i], score = score })
      entries[maxCount + 1] = nil
    end
  end
  return entries
end
