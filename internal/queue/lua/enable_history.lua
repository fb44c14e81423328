-- Enables history, or keeps it enabled.
--
-- Returns nothing.
-- uses: outbox
allowWritesOverMaxmemory()
enableHistory()
