-- Claims the next workflow run that its task's limits allow. If start_workflow.lua does not follow within the
-- lease, the run returns to its queue.
--
-- ARGV[1] token: the lease token
-- Returns { ticket ID, task name, request }, or nil if there is none.
-- uses: claim
local token = ARGV[1]

allowWritesOverMaxmemory()
local ticket = selectTickets(WORKFLOW_GROUP, false)[1]
if hasWork(WORKFLOW_GROUP) then
  notifyGroup(WORKFLOW_GROUP)
else
  clearTimer(WORKFLOW_TIMER)
end
if not ticket then
  return nil
end
startRuns({ ticket }, token, '')
return { ticket.id, ticket.taskName, ticket.request }
