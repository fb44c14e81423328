package worklist

import "reflect"

// defaultRemoteLeaseSeconds is long because most Conductor workers never renew a lease.
const defaultRemoteLeaseSeconds = 3600

// buildRemoteTask returns a task with no command. It rejects the keys that only a Workaholic worker implements.
func (v *validator) buildRemoteTask(name string, definition Definition) (*Task, error) {
	v.rejectCommandKeys(`has no effect on a remote task, whose workers run their own code; remove it, or remove "remote"`)
	if definition.Bundle != nil {
		v.fail("bundle", "has no effect on a remote task, whose workers run their own code; remove it")
	}
	if len(definition.TerminalExitCodes) > 0 {
		v.fail("terminalExitCodes", "a remote task has no exit code; let its worker report FAILED_WITH_TERMINAL_ERROR")
	}
	if !v.taskNode.Lookup("responseTimeoutSeconds").IsSet() {
		definition.ResponseTimeoutSeconds = defaultRemoteLeaseSeconds
	}
	return &Task{Name: name, Definition: definition}, v.err
}

// rejectCommandKeys fails with message if the task has a key that is not part of its Definition.
func (v *validator) rejectCommandKeys(message string) {
	for field := range reflect.TypeFor[taskEntry]().Fields() {
		key := field.Tag.Get("json")
		isCommandKey := !field.Anonymous // every field but the embedded Definition
		if isCommandKey && v.taskNode.Lookup(key).IsSet() {
			v.fail(key, "%s", message)
		}
	}
}
