-- Records that a process no longer publishes a source, and stops the source if no other does.
--
-- ARGV[1] source: the host and path of the worklist
-- ARGV[2] publisherId: the ID of the process
-- Returns 1.
-- uses: sources
local source = ARGV[1]
local publisherId = ARGV[2]

allowWritesOverMaxmemory()
if call('ZREM', publishersKey(source), publisherId) == 1 then
  deleteSilentPublishers(source)
  if call('EXISTS', publishersKey(source)) == 0 then
    stopSource(source)
  end
end
return 1
