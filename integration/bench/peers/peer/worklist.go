// Package peer holds what the peers in Go share: their flags, their worklist and their HTTP front.
package peer

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
)

// Worklist maps a task's name to its command.
type Worklist map[string]struct {
	ExecFile string   `json:"execFile"`
	Args     []string `json:"args"`
}

func loadWorklist(path string) (tasks Worklist, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &tasks); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return tasks, nil
}

// RunJob runs job, and passes its stdout to storeOutput. A task without ExecFile is an in-process no-op.
func (w Worklist) RunJob(ctx context.Context, job Job, storeOutput func([]byte) error) error {
	var arguments []string
	if len(job.Argument) > 0 {
		if err := json.Unmarshal(job.Argument, &arguments); err != nil {
			return err
		}
	}
	task := w[job.TaskName]
	if task.ExecFile == "" {
		return nil
	}
	output, err := exec.CommandContext(ctx, task.ExecFile, slices.Concat(task.Args, arguments)...).Output()
	if err != nil {
		return err
	}
	return storeOutput(output)
}
