-- Reads the server's clock.
--
-- Returns milliseconds since the Unix epoch.
return now
