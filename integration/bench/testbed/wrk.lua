-- A wrk script that sends a list of requests in a loop. wrk calls init, request and done.
--   args[1]  a file with one request per line: the path, a space, and the body, which is empty for a GET
--   args[2]  a bearer token, or ""
-- The requests are formatted in advance, because wrk shares its CPU with the server.
local requests = {}
local index = 0

function init(args)
  local requestsPath, token = args[1], args[2]
  local headers = {["Content-Type"] = "application/json"}
  if token ~= "" then
    headers.Authorization = "Bearer " .. token
  end
  for line in io.lines(requestsPath) do
    local path, body = line:match("(%S+) (.*)")
    if body == "" then
      table.insert(requests, wrk.format("GET", path, headers))
    else
      table.insert(requests, wrk.format("POST", path, headers, body))
    end
  end
end

function request()
  index = index % #requests + 1
  return requests[index]
end

-- Prints the request count, the duration in microseconds and the error count, for RunWrk.
function done(summary)
  local errors = summary.errors
  local errorCount = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(string.format("summary: %d %d %d", summary.requests, summary.duration, errorCount))
end
