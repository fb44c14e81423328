-- The indexes of labels and named partitions. They span all tasks, and have a ticket for its whole generation.

-- Returns the keys of the indexes for a partition or '', and for labels: KEY=VALUE pairs, separated by newlines.
local function listSearchIndexKeys(partition, labels)
  local keys = { partition ~= '' and partitionSearchKey(partition) or nil }
  for pair in string.gmatch(labels, '[^\n]+') do
    keys[#keys + 1] = labelSearchKey(pair)
  end
  return keys
end

-- Indexes new tickets with the fields of template. sequencesAndIds alternates their sequence numbers and IDs.
local function addToSearchIndexes(template, sequencesAndIds)
  for _, key in ipairs(listSearchIndexKeys(template.partition, template.labels)) do
    callVariadic('ZADD', key, sequencesAndIds)
  end
end

local function removeFromSearchIndexes(ticket)
  for _, key in ipairs(listSearchIndexKeys(ticket.partition, ticket.labels)) do
    call('ZREM', key, ticket.id)
  end
end
