package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"workaholic/internal/api"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

const (
	// workflowOwnerID begins the lease token of every workflow run.
	workflowOwnerID = "workflow:"
	// workflowLeaseMillis is how long a run waits for start_workflow.lua before another process may claim it.
	workflowLeaseMillis = 5000
)

// StartWorkflow claims one workflow run that is due, and enqueues its steps. It returns false if there is none.
// Call it when TimerResult.HasWorkflows is set.
func (q *Queue) StartWorkflow(ctx context.Context) (isStarted bool, err error) {
	token := protocol.NewToken(workflowOwnerID)
	reply, err := q.runScript(ctx, "claim_workflow", token)
	if reply == nil || err != nil {
		return false, err
	}
	catalog, err := q.GetCatalog(ctx)
	if err != nil {
		return false, err
	}
	reader := newReplyReader(reply)
	id, taskName, request := reader.readBytes(), reader.readString(), ticket.PackedRequest(reader.readBytes()).Unpack()
	stepValues, err := catalog.buildRunSteps(taskName, request)
	errorMessage := ""
	if err != nil {
		errorMessage = err.Error()
	}
	_, err = q.runScript(ctx, "start_workflow", slices.Concat([]any{id, token, errorMessage}, stepValues)...)
	return err == nil, err
}

// buildRunSteps is buildSteps for a queued run, whose task may have been edited since it was submitted.
func (c *Catalog) buildRunSteps(taskName string, request ticket.Request) ([]any, error) {
	workflow := c.Tasks[taskName]
	if workflow == nil || !workflow.IsWorkflow() {
		return nil, fmt.Errorf("the task %q is no longer a workflow; submit the job again", taskName)
	}
	if err := workflow.ValidateArguments(request.Arguments); err != nil {
		return nil, err
	}
	return c.buildSteps(workflow, request)
}

// buildSteps returns the steps of a run of workflow as arguments of start_workflow.lua, or nil if it has no steps.
// It rejects a request that would give a step arguments that its task does not accept.
func (c *Catalog) buildSteps(workflow *worklist.Definition, request ticket.Request) ([]any, error) {
	var values []any
	for _, step := range workflow.Steps {
		stepRequest := request
		stepRequest.Arguments = workflow.ExpandStepArguments(step, request.Arguments)
		partition, err := c.resolveStepPartition(step.TaskName, stepRequest.Arguments)
		if err != nil {
			return nil, fmt.Errorf("cannot queue the step %q: %w", step.Name, err)
		}
		var dependencyIndexes []byte
		for index, other := range workflow.Steps {
			if slices.Contains(step.DependsOn, other.Name) {
				dependencyIndexes = append(dependencyIndexes, byte(index))
			}
		}
		if step.RunIf == ticket.RunIfSuccess {
			step.RunIf = ""
		}
		id := uuid.New()
		values = append(values, id[:], step.Name, step.TaskName, []byte(stepRequest.Pack()), partition, string(step.RunIf), dependencyIndexes)
	}
	return values, nil
}

// resolveStepPartition validates a step's job, and returns its partition.
func (c *Catalog) resolveStepPartition(taskName string, arguments []string) (string, error) {
	definition := c.Tasks[taskName]
	if err := validateExpandedSize(arguments); err != nil {
		return "", err
	}
	if definition == nil || definition.IsWorkflow() || definition.GetConflictMode() != "" {
		return "", fmt.Errorf("its task %q must be in a worklist, with no steps and no partition.onConflict", taskName)
	}
	return definition.ResolveStepPartition(arguments)
}

// validateExpandedSize applies the limits of a request's arguments to those of a step, which templates can enlarge.
func validateExpandedSize(arguments []string) error {
	totalBytes := 0
	for index, argument := range arguments {
		if len(argument) > api.MaxArgumentBytes {
			return fmt.Errorf("argument %d expands to %d bytes: the maximum is %d; send the value as input", index+1, len(argument), api.MaxArgumentBytes)
		}
		if totalBytes += max(len(argument), 1); totalBytes > api.MaxArgumentsBytes {
			return errors.New("its arguments expand to more than 1 MiB; send the values as input")
		}
	}
	return nil
}

// GetMaxInputBytes returns the limit for the input files of a job of the task called taskName, or 0 if it takes none.
// Every step of a workflow gets the files, so the smallest limit among its steps' tasks applies.
func (c *Catalog) GetMaxInputBytes(taskName string) int64 {
	taskNames := []string{taskName}
	if workflow := c.Tasks[taskName]; workflow != nil {
		for _, step := range workflow.Steps {
			taskNames = append(taskNames, step.TaskName)
		}
	}
	var maxBytes int64
	for _, name := range taskNames {
		if task := c.Tasks[name]; task != nil && task.Files != nil && (maxBytes == 0 || task.Files.MaxBytes < maxBytes) {
			maxBytes = task.Files.MaxBytes
		}
	}
	return maxBytes
}

// parseSteps parses the result of buildSteps in lua/lib/relatives.lua.
func parseSteps(reader *replyReader) []ticket.Step {
	var steps []ticket.Step
	for reader.hasNext() {
		fields := reader.readArray()
		step := ticket.Step{
			Name:   fields.readString(),
			Ticket: fields.readUUID(),
			Status: parseStatusCode(fields.readString()),
			Reason: ticket.ZeroToNil(ticket.Reason(fields.readString())),
			Error:  ticket.ZeroToNil(fields.readString()),
			RunIf:  ticket.RunIf(fields.readString()),
		}
		for _, index := range fields.readBytes() {
			step.DependsOn = append(step.DependsOn, steps[index].Name)
		}
		steps = append(steps, step)
	}
	return steps
}
