-- Fails if a script cannot write. It changes nothing, and succeeds over maxmemory.
--
-- Returns nothing.
allowWritesOverMaxmemory()
