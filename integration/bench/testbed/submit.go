package testbed

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

// MaxBatchSize is the maximum number of jobs in a request to /work/batch.
const MaxBatchSize = 10_000

// Job is the data field of a submit request.
type Job struct {
	Task      string   `json:"taskName"`
	Argument  []string `json:"argument,omitempty"`
	Input     string   `json:"input,omitempty"`
	Domain    string   `json:"domain,omitempty"`
	Priority  int      `json:"priority,omitempty"`
	Partition string   `json:"partition,omitempty"`

	Labels    map[string]string `json:"labels,omitempty"`
	Name      string            `json:"name,omitempty"`
	DependsOn []string          `json:"dependsOn,omitempty"`
}

// NewJob returns a job of task with one short argument, like most real jobs.
func NewJob(task string) Job { return Job{Task: task, Argument: []string{"photo-0001.png"}} }

// EncodeSubmitBody returns a request body with ticketing enabled: for /work/new, or for /work/batch if data is a slice.
func EncodeSubmitBody[T Job | []Job](data T) string {
	encoded, _ := json.Marshal(data) // cannot fail for strings and integers
	return `{"ticketing":true,"data":` + string(encoded) + "}"
}

// SubmitJob enqueues one job of task, and returns its ticket.
func (tb *Testbed) SubmitJob(task string) (string, error) {
	var response struct{ Ticket string }
	if err := tb.Call(http.MethodPost, "/work/new", EncodeSubmitBody(NewJob(task)), &response); err != nil {
		return "", err
	}
	if response.Ticket == "" {
		return "", fmt.Errorf("the response to a job of %s has no ticket", task)
	}
	return response.Ticket, nil
}

// SubmitJobs enqueues jobCount jobs of task concurrently, and returns their tickets. Their queue order is undefined.
func (tb *Testbed) SubmitJobs(task string, jobCount int) ([]string, error) {
	tickets := make([]string, jobCount)
	return tickets, tb.RunConcurrently(jobCount, func(i int) (err error) {
		tickets[i], err = tb.SubmitJob(task)
		return err
	})
}

// EnqueueJobs enqueues jobCount jobs in batches, cycling through jobs. A peer may reorder the jobs within a batch.
func (tb *Testbed) EnqueueJobs(jobCount int, jobs ...Job) error {
	for _, batch := range buildBatches(jobCount, jobs) {
		if err := tb.Call(http.MethodPost, "/work/batch", EncodeSubmitBody(batch), nil); err != nil {
			return err
		}
	}
	return nil
}

// SubmitBatches is EnqueueJobs that returns the tickets, in queue order. Only Workaholic's batches return tickets.
func (tb *Testbed) SubmitBatches(jobCount int, jobs ...Job) ([]string, error) {
	var tickets []string
	for _, batch := range buildBatches(jobCount, jobs) {
		var response struct{ Tickets []string }
		if err := tb.Call(http.MethodPost, "/work/batch", EncodeSubmitBody(batch), &response); err != nil {
			return nil, err
		}
		if len(response.Tickets) != len(batch) {
			return nil, fmt.Errorf("a batch of %d jobs returned %d tickets", len(batch), len(response.Tickets))
		}
		tickets = append(tickets, response.Tickets...)
	}
	return tickets, nil
}

// buildBatches repeats jobs to a total of jobCount, and splits them into batches of at most MaxBatchSize.
func buildBatches(jobCount int, jobs []Job) [][]Job {
	repeated := slices.Repeat(jobs, jobCount/len(jobs)+1)[:jobCount]
	return slices.Collect(slices.Chunk(repeated, MaxBatchSize))
}
