-- Lets the caller of a script reserve memory before it receives a large reply.
-- uses: blobs

local function countStringBytes(value)
  if type(value) == 'string' or (type(value) == 'table' and value.ok) then
    return getValueLength(value)
  end
  local total = 0
  if type(value) == 'table' then
    for _, item in ipairs(value) do
      total = total + countStringBytes(item)
    end
  end
  return total
end

-- Returns reply, or only its size if that exceeds the script's last argument. A limit of 0 means none.
local function limitReply(reply)
  local maxBytes = tonumber(ARGV[#ARGV])
  local size = maxBytes > 0 and countStringBytes(reply) or 0
  return size > maxBytes and size or reply
end
