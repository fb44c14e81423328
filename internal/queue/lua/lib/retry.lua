-- The start of a new generation of a finished ticket.
-- uses: finalize

-- Enqueues a finished ticket as if it had just been submitted, under the same ID. A dependent that is not released waits again.
-- With keepsDueTime, such a dependent also waits for its requested time.
local function retryTicket(ticket, keepsDueTime)
  if ticket.hasDependents == 1 then
    notifyDependents(ticket, 'retried')
  end
  clearAttempts(ticket)
  recordDeletion(ticket)
  local fields = {
    id = ticket.id, taskName = ticket.taskName, request = ticket.request, keepRecord = 1, watched = ticket.watched,
    inputKind = ticket.inputKind, ttl = ticket.ttl,
  }
  for _, name in ipairs({
    'domain', 'priority', 'partition', 'labels', 'hasAliases', 'idempotencyKey', 'inputRange', 'inputFiles', 'inheritedBlobs',
    'isScheduled', 'parent', 'parentTask', 'isStep', 'rerunsAllSteps', 'hasSteps', 'stepDomain',
    'hasDependents', 'runIf', 'isReleased', 'dependencyCount', 'erroredDependencyCount', 'failedDependencyCount',
  }) do
    fields[name] = ticket[name]
  end
  if ticket.hasSteps == 1 and ticket.status == SUCCEEDED then
    fields.rerunsAllSteps = 1
  end
  if ticket.dependencyCount > 0 and ticket.isReleased == 0 then
    fields.waitReason, fields.awaitsEvaluation = 'dependency', 1
    fields.dueAt = keepsDueTime and ticket.dueAt or nil
  end
  local retried = enqueueTicket(fields)
  if fields.awaitsEvaluation == 1 then
    addGraphEvent({ kind = 'evaluate', id = ticket.id, sequence = retried.sequence })
  end
end
