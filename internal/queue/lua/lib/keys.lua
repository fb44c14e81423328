-- The name of every Redis key and channel. keys.go builds those that Go uses directly.
--
-- The script assembler inlines these functions. Each must therefore be one return statement
-- that uses each parameter exactly once. The names in format1_fence.lua are reserved.
local PREFIX = KEYS[1] -- wh:{ENVIRONMENT}:

-- Tickets

-- String: the packed ticket. The name is short because Redis rounds each key up to 16 bytes.
local function ticketKey(id) return PREFIX .. '@' .. id end
-- String: the ticket's input.
local function inputKey(id) return PREFIX .. 'in:' .. id end
-- String: the stored part of the stream 'out' or 'err'.
local function streamKey(stream, id) return PREFIX .. stream .. ':' .. id end
-- String: the message of the current attempt.
local function messageKey(id) return PREFIX .. 'msg:' .. id end
-- Set: the finished tickets with a large result, and the ticket that may exceed maxmemory (see admission.lua).
local function largeResultsKey() return PREFIX .. 'largeResults' end
-- List: the earlier attempts.
local function attemptsKey(id) return PREFIX .. 'attempts:' .. id end
-- Hash: the output of a followed ticket's earlier attempts (see follow.lua).
local function followKey(id) return PREFIX .. 'follow:' .. id end
-- String: the ID of the ticket that has the idempotency key, then the digest of its request.
local function idempotencyEntryKey(taskName, key) return PREFIX .. 'idem:' .. taskName .. '\n' .. key end
-- String with an expiry: the cached reply to a request.
local function dedupKey(name) return PREFIX .. 'dedup:' .. name end

-- Blobs

-- Hash: blob ID -> the number of references to it (see blobs.lua).
local function blobReferencesKey() return PREFIX .. 'blobs' end
-- Sorted set: the blobs to delete from the store, by the time of the next attempt.
local function unusedBlobsKey() return PREFIX .. 'unusedBlobs' end
-- Any value: an operator sets it to suspend the deletion of blobs during a backup.
local function keepBlobsKey() return PREFIX .. 'keepBlobs' end
-- Sorted set: the finished tickets whose result belongs in the blob store, by the time of the next attempt.
local function unmovedResultsKey() return PREFIX .. 'unmovedResults' end
-- Sorted set: the roles that have verified their blob store, or the lack of one, by the expiry of their registration.
local function blobStoreRolesKey() return PREFIX .. 'blobStoreRoles' end

-- Dependencies and workflows

-- List: the tickets that depend on the ticket, including deleted ones.
local function dependentsKey(id) return PREFIX .. 'dependents:' .. id end
-- List: the ID and then the name of each of the ticket's dependencies, in the order of its request.
local function dependencyListKey(id) return PREFIX .. 'dependencies:' .. id end
-- Sorted set: the ticket's dependencies, by the sequence number of the result that it has of each, or 0 for none.
local function dependencyStatesKey(id) return PREFIX .. 'dependencyStates:' .. id end
-- Set: the blobs with the files of the ticket's dependencies, which its runs may read.
local function grantedBlobsKey(id) return PREFIX .. 'grantedBlobs:' .. id end
-- Hash: entry ID -> the number of references to that result (see retired_results.lua).
local function resultReferencesKey() return PREFIX .. 'resultReferences' end
-- String: a result that has outlived its ticket's generation. Its message is in messageKey(entryId).
local function retiredResultKey(entryId) return PREFIX .. 'retired:' .. entryId end
-- List: for each step of a workflow run, its ID, name, runIf and dependency indexes (see start_workflow.lua), as MessagePack values.
local function stepsKey(id) return PREFIX .. 'steps:' .. id end
-- List: the events of graph_events.lua that have yet to be handled.
local function graphEventsKey() return PREFIX .. 'graphEvents' end

-- Indexes of a task's tickets, by sequence number

-- Stream: the queued and running tickets.
local function unfinishedIndexKey(taskName) return PREFIX .. 'unfinished:' .. taskName end
-- Sorted sets.
local function runningIndexKey(taskName) return PREFIX .. 'running:' .. taskName end
local function succeededIndexKey(taskName) return PREFIX .. 'succeeded:' .. taskName end
local function failedIndexKey(taskName) return PREFIX .. 'failed:' .. taskName end
-- Sorted set, by finish time instead: those of the failed tickets that were not cancelled, superseded or skipped.
local function failureTimesKey(taskName) return PREFIX .. 'failureTimes:' .. taskName end

-- Sorted sets across all tasks: the tickets with a label (KEY=VALUE), and those of a named partition.
local function labelSearchKey(pair) return PREFIX .. 'label:' .. pair end
local function partitionSearchKey(partition) return PREFIX .. 'partitionTickets:' .. partition end
-- String: a bulk operation (see bulk.lua). It has an expiry unless it must still be completed.
local function bulkOperationKey(operationId) return PREFIX .. 'bulk:' .. operationId end

-- Ready queues and groups

-- List: the entries (see getListEntry) of the due tickets of one priority and partition, with tombstones.
local function readyListKey(listName) return PREFIX .. 'ready:' .. listName end
-- Hash: ready list -> the number of its tickets.
local function readyCountsKey(taskName) return PREFIX .. 'readyCounts:' .. taskName end
-- Sorted set: the task's ready lists, by a lower bound of the due time of their first ticket.
local function readyAgesKey(taskName) return PREFIX .. 'readyAges:' .. taskName end
-- Sorted set: the queue's ready lists that can start a ticket, by priority and then least recently served first.
local function rotationKey(queueName) return PREFIX .. 'rotation:' .. queueName end
-- Sorted set: the task's queues that a pause or a limit has deactivated, oldest first.
local function blockedQueuesKey(taskName) return PREFIX .. 'blocked:' .. taskName end
-- Set: the ready queues that the group serves.
local function groupQueuesKey(groupId) return PREFIX .. 'groupQueues:' .. groupId end
-- Set: the groups that serve the ready queue.
local function queueGroupsKey(queueName) return PREFIX .. 'queueGroups:' .. queueName end
-- Sorted set: the group's active queues, by their highest priority and then least recently served first.
local function activeQueuesKey(groupId) return PREFIX .. 'active:' .. groupId end
-- List: the target of the idle workers' BLPOP.
local function wakeupListKey(groupId) return PREFIX .. 'wakeup:' .. groupId end

-- Partitions

-- Sorted set: the partition's unfinished tickets, by sequence number.
local function partitionIndexKey(taskName, partition) return PREFIX .. 'partition:' .. taskName .. '\n' .. partition end
-- Sorted set: the named partitions that have unfinished tickets, by the number of queued ones.
local function partitionBacklogsKey(taskName) return PREFIX .. 'backlogs:' .. taskName end
-- Hash: named partition -> the number of its running tickets. The field '' is their sum.
local function partitionRunCountsKey(taskName) return PREFIX .. 'runCounts:' .. taskName end
-- Sorted set, in lexical order: the ready lists that left their rotation because of partition.limit.
local function saturatedListsKey(taskName) return PREFIX .. 'saturated:' .. taskName end
-- String with an expiry: the domain for which the partition's only free slot is reserved, and until when.
local function partitionReservationKey(taskName, partition) return PREFIX .. 'reservation:' .. taskName .. '\n' .. partition end
-- Hash: partition -> the state of a supersession that needs further steps.
local function supersessionsKey(taskName) return PREFIX .. 'supersessions:' .. taskName end
-- Set: the idempotency keys of skipped requests that refer to the ticket.
local function aliasesKey(id) return PREFIX .. 'aliases:' .. id end

-- Runs

-- Hash: lease token -> its ticket IDs, concatenated.
local function runsKey() return PREFIX .. 'leases' end
-- Hash: the state of a remote run that was postponed.
local function callbackKey(id) return PREFIX .. 'callback:' .. id end
-- Sorted set: the postponed runs that are due, by due time.
local function dueCallbacksKey(groupId) return PREFIX .. 'callbacks:' .. groupId end

-- Tasks and the catalog

-- Set: the tasks that are registered, are paused or still have tickets.
local function taskNamesKey() return PREFIX .. 'taskNames' end
-- Hash: the task's policy and state.
local function taskKey(taskName) return PREFIX .. 'task:' .. taskName end
-- List: the start times of the latest runs, newest first.
local function recentStartsKey(taskName) return PREFIX .. 'rate:' .. taskName end
-- String: the task's counters.
local function statsKey(taskName) return PREFIX .. 'statistics:' .. taskName end
-- Hash: task name -> its schedule and next run time.
local function schedulesKey() return PREFIX .. 'taskSchedules' end
-- Hash: source -> its load error, or ''.
local function sourcesKey() return PREFIX .. 'sourceErrors' end
-- Set: the sources that no running process publishes.
local function stoppedSourcesKey() return PREFIX .. 'stoppedSources' end
-- Sorted set: the processes that publish the source, by the time of their last refresh.
local function publishersKey(source) return PREFIX .. 'publishers:' .. source end
-- Set: the tasks that the source registers.
local function sourceTasksKey(source) return PREFIX .. 'source:' .. source end
-- Hash: source -> its registration of the task.
local function registrationsKey(taskName) return PREFIX .. 'definitions:' .. taskName end
-- Hash: task name -> the definition in effect.
local function catalogKey() return PREFIX .. 'catalog' end

-- Nodes

-- Hash: node ID -> the packed node.
local function nodesKey() return PREFIX .. 'nodes' end
-- Hash: node ID -> its pool statuses, as JSON.
local function poolStatusesKey() return PREFIX .. 'poolStatuses' end
-- Set: the valid fencing tokens.
local function fencingTokensKey() return PREFIX .. 'fencingTokens' end
-- Hash: pool name -> the size that overrides the node's configured maximum.
local function poolSizeOverridesKey(nodeId) return PREFIX .. 'scales:' .. nodeId end
-- Hash: cluster name -> its settings, as JSON.
local function clustersKey() return PREFIX .. 'clusterSettings' end

-- The environment

-- Sorted set: every timer, by deadline.
local function timersKey() return PREFIX .. 'deadlines' end
-- Hash: task name -> the sequence number at which the update of its tickets' timers continues.
local function deadlineSweepsKey() return PREFIX .. 'sweeps' end
-- List: the successors that exceeded the maximum depth and have yet to be logged.
local function rejectedSuccessorsKey() return PREFIX .. 'rejectedSuccessors' end
-- Sorted set: the tickets whose history row may be out of date, by version.
local function outboxKey() return PREFIX .. 'historyOutbox' end
-- Hash: the last sequence number, the catalog's version and the state of timer processing.
local function metadataKey() return PREFIX .. 'metadata' end
-- String: the version of the storage format.
local function formatKey() return PREFIX .. 'format' end
-- String: the progress of the migration from format 1, while it lasts.
local function migrationKey() return PREFIX .. 'migration' end
-- A work list of that migration, or a format 1 key that it has moved but not yet converted.
local function migrationStagingKey(name) return PREFIX .. 'migration:' .. name end
-- A key that exists only while probe_commands.lua runs.
local function probeKey() return PREFIX .. 'probe' end
-- A key that never exists.
local function nonexistentKey() return PREFIX .. 'nothing' end

-- Channels

-- The ID of a watched ticket that changed.
local function ticketChannel() return PREFIX .. 'ticket' end
-- A timer expires before the next planned call of process_timers.lua.
local function timerChannel() return PREFIX .. 'timer' end
-- The outbox is no longer empty.
local function outboxChannel() return PREFIX .. 'outbox' end
