-- Runs each data command that the queue uses on a temporary key. A test keeps the list complete.
--
-- Returns the name and the error reply of each command that failed.
local key = probeKey()
local probes = {
  { 'EXISTS', key }, { 'PEXPIRE', key, 1 }, { 'RENAME', key, key }, { 'UNLINK', key },

  { 'BITFIELD', key, 'INCRBY', 'u8', 0, 1 }, { 'BITOP', 'OR', key, key }, { 'GETRANGE', key, 0, 0 }, { 'MGET', key },
  { 'MSET', key, '' }, { 'SET', key, '' }, { 'SETNX', key, '' }, { 'SETRANGE', key, 0, '' }, { 'STRLEN', key },

  { 'HDEL', key, '' }, { 'HEXISTS', key, '' }, { 'HGET', key, '' }, { 'HGETALL', key }, { 'HINCRBY', key, '', 1 },
  { 'HKEYS', key }, { 'HLEN', key }, { 'HMGET', key, '' }, { 'HRANDFIELD', key }, { 'HSET', key, '', '' },
  { 'HSETNX', key, '', '' },

  { 'LINDEX', key, 0 }, { 'LPOP', key }, { 'LPUSH', key, '' }, { 'LRANGE', key, 0, 0 }, { 'LTRIM', key, 0, 0 },
  { 'LINSERT', key, 'AFTER', '', '' }, { 'LLEN', key }, { 'RPUSH', key, '' },

  { 'SADD', key, '' }, { 'SCARD', key }, { 'SISMEMBER', key, '' }, { 'SMEMBERS', key }, { 'SRANDMEMBER', key },
  { 'SPOP', key }, { 'SREM', key, '' },

  { 'XADD', key, '1-1', '', '' }, { 'XDEL', key, '1-1' }, { 'XLEN', key }, { 'XRANGE', key, '-', '+' },
  { 'XREVRANGE', key, '+', '-' }, { 'XTRIM', key, 'MAXLEN', 0 },

  { 'ZADD', key, 0, '' }, { 'ZCARD', key }, { 'ZMSCORE', key, '' }, { 'ZPOPMIN', key }, { 'ZRANDMEMBER', key },
  { 'ZRANGE', key, 0, 0 }, { 'ZRANGEBYSCORE', key, 0, 0 }, { 'ZREM', key, '' }, { 'ZREMRANGEBYSCORE', key, 0, 0 },
  { 'ZREVRANGEBYSCORE', key, 0, 0 }, { 'ZSCORE', key, '' }, { 'ZINCRBY', key, 1, '' }, { 'ZRANGEBYLEX', key, '-', '+' },
  { 'ZREVRANGE', key, 0, 0 }, { 'ZCOUNT', key, 0, 0 },

  { 'PUBLISH', ticketChannel(), '' }, -- no ticket has the empty ID
}

allowWritesOverMaxmemory() -- also proves that DEL is permitted, before the key exists
local failures = {}
for _, probe in ipairs(probes) do
  if probe[1] == 'RENAME' then -- it fails on a missing key
    redis.pcall('SET', key, '')
  end
  local reply = redis.pcall(unpack(probe))
  call('DEL', key)
  if type(reply) == 'table' and reply.err then
    table.insert(failures, probe[1])
    table.insert(failures, reply.err)
  end
end
return failures
