// Package ipc defines the communication between a boss and its child processes.
//
// The boss sends control messages on the child's stdin, so that no secret is visible in ps. End of
// file on stdin means that the boss has exited. The child writes at most one status line to its
// stdout. A worker also publishes its progress in a StatusFile.
package ipc

// WorkerCommand is the hidden subcommand that runs a worker.
// Its arguments are the worker ID and the OwnerVariable entry.
const WorkerCommand = "supervised-worker"

// OwnerVariable is the environment variable that marks every process that a worker starts. Its value
// is the worker's owner ID. After a crash, the next boss finds the orphans by it.
const OwnerVariable = "WORKAHOLIC_OWNER"

// ReadyLine is the status line of a child that has started. Any other line is its startup error.
const ReadyLine = "ready"

// ReaperName is the process name, and the status line, of a worker that has detached from its pool
// to reap the children of a keepChildren job.
const ReaperName = "workaholic-keep"
