package harness

import (
	"slices"
	"time"
)

// Task is an item of /tasks.
type Task struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	RetryCount  int            `json:"retryCount"`
	Paused      bool           `json:"paused"`
	Counts      map[string]int `json:"counts"`
	Workers     int            `json:"workers"`
	SkippedRuns int            `json:"skippedTicks"`
	Conflict    []string       `json:"conflict"`
	NextRunAt   time.Time      `json:"nextRunAt"`
	LastRun     LastRun        `json:"lastRun"`
}

// LastRun is a task's latest scheduled run, or the zero value.
type LastRun struct {
	Ticket     string    `json:"ticket"`
	Status     string    `json:"status"`
	FinishedAt time.Time `json:"finishedAt"`
}

// Tasks is the response of /tasks.
type Tasks struct {
	Items    []Task `json:"items"`
	Problems []struct {
		Source string `json:"source"`
		Error  string `json:"error"`
	} `json:"problems"`
}

// GetTasks returns the response of /tasks.
func (c Client) GetTasks() Tasks {
	c.t.Helper()
	return Decode[Tasks](c.Get("/tasks"))
}

// GetTask returns the item of /tasks with name, or the zero value.
func (c Client) GetTask(name string) Task {
	c.t.Helper()
	items := c.GetTasks().Items
	if i := slices.IndexFunc(items, func(task Task) bool { return task.Name == name }); i >= 0 {
		return items[i]
	}
	return Task{}
}

// PostTaskAction posts a task to /tasks/pause, /tasks/resume or /tasks/trigger.
func (c Client) PostTaskAction(action, task string) Response {
	c.t.Helper()
	return c.Post("/tasks/"+action, map[string]string{"taskName": task})
}
