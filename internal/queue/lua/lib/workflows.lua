-- Workflow runs. A workflow's ticket is claimed like any other, but from WORKFLOW_GROUP, by claim_workflow.lua.
-- Once start_workflow.lua has enqueued its steps, it stays assigned without a lease until the last of them has finished.
-- uses: run
local WORKFLOW_TOKEN_PATTERN = '^workflow:' -- see workflowOwnerID in workflows.go

local function isRunningSteps(ticket)
  return ticket.status == ASSIGNED and ticket.unfinishedStepCount > 0
end

-- Replaces the lease of a run that has unfinished steps with its timeout.
local function setWorkflowTimer(ticket)
  local deadline = ticket.stopReason == '' and getTimeoutDeadline(ticket) or math.huge
  if deadline < math.huge then
    setTimer(TICKET_TIMER .. getEntryId(ticket), deadline)
  else
    clearTimer(TICKET_TIMER .. getEntryId(ticket))
  end
end

local function handleWorkflowTimer(ticket)
  if not isRunningSteps(ticket) then
    endRun(ticket, 'unstarted')
    return
  elseif ticket.stopReason == '' and now >= getTimeoutDeadline(ticket) then
    stopTicket(ticket, 'timeout')
  end
  setWorkflowTimer(ticket)
end

-- Ends a run that has no unfinished step.
local function finishWorkflow(ticket)
  local steps, names = loadSteps(ticket.id)
  local failedNames = {}
  for i, step in ipairs(steps) do
    if step.status == FAILED and step.reason ~= 'skipped' then
      failedNames[#failedNames + 1] = '"' .. names[i] .. '"'
      ticket.error = ticket.error == '' and step.error or ticket.error
    end
  end
  if failedNames[1] then
    local subject = failedNames[2] and 'its steps ' or 'its step '
    ticket.reason, ticket.error = 'step', subject .. table.concat(failedNames, ', ') .. ' failed: ' .. ticket.error
  end
  if failedNames[1] or ticket.stopReason ~= '' then
    endRun(ticket, 'terminal')
  else
    releaseLease({ ticket })
    ticket.exitCode = 0
    finalizeTickets({ ticket })
  end
end

local function countFinishedStep(ticket)
  ticket.unfinishedStepCount = ticket.unfinishedStepCount - 1
  if ticket.unfinishedStepCount == 0 then
    finishWorkflow(ticket)
  else
    saveTicket(ticket)
    notifyWatchers(ticket)
  end
end

-- Cancels the unfinished steps of a run. Returns the number of steps.
local function stopSteps(ticket)
  local steps = loadSteps(ticket.id)
  for _, step in ipairs(steps) do
    if not isFinished(step) and step.stopReason == '' then
      stopTicket(step, 'cancelled')
    end
  end
  return #steps
end

-- Deletes the steps of a deleted run; those of an expired one wait for history. Returns their number.
local function deleteSteps(id, isRequested)
  local steps = loadSteps(id)
  for _, step in ipairs(steps) do
    if isRequested then
      step.deleteRequested = 1
      deleteTicket(step)
    else
      step.ttl = 0
      saveTicket(step)
      expireTicket(step)
    end
  end
  call('DEL', stepsKey(id))
  return #steps
end
