package chaos

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"workaholic/integration/harness"
	"workaholic/internal/api"
)

const (
	maxConcurrentRequests = 64
	submitRetryDelay      = 100 * time.Millisecond
)

// submitRequest is one request to a front. If idempotent, its jobs carry idempotency keys and it
// is retried until accepted. Otherwise it is sent only once.
type submitRequest struct {
	jobs                  []api.Job
	ticketing, idempotent bool
}

// loadGenerator submits jobs concurrently and records the result of each submission.
type loadGenerator struct {
	ctx          context.Context
	fronts       []harness.Client
	semaphore    chan struct{}          // limits the requests in flight, which would accumulate during an outage
	requestCount atomic.Int64           // selects the next front
	lastFailure  atomic.Pointer[string] // of a request, for the log of a failed run
	pendingCount atomic.Int64           // calls of submitAsync that have not completed
	mu           sync.Mutex
	results      map[string]SubmitResult // by job; guarded by mu
}

// submitAsync submits request in a new goroutine and records the results.
func (l *loadGenerator) submitAsync(request submitRequest) {
	l.pendingCount.Add(1)
	go func() {
		defer l.pendingCount.Add(-1)
		response := l.submitOnce(request)
		for !response.Result && request.idempotent && l.ctx.Err() == nil {
			time.Sleep(submitRetryDelay)
			response = l.submitOnce(request)
		}
		l.recordResults(request, response)
	}()
}

func (l *loadGenerator) recordResults(request submitRequest, response api.SubmitResponse) {
	tickets := response.Tickets
	if len(tickets) == 0 {
		tickets = append(tickets, response.Ticket)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	seenScopes := map[limitScope]bool{}
	for i, job := range slices.Backward(request.jobs) {
		scope := limitScope{task: job.TaskName, partition: job.Partition}
		result := SubmitResult{
			Task: job.TaskName, Accepted: response.Result,
			Priority: *job.Priority, Partition: job.Partition, HasNewerInBatch: seenScopes[scope],
		}
		seenScopes[scope] = true
		result.OutputLines, _ = strconv.Atoi(job.Argument[3])
		if response.Result && request.ticketing {
			result.Ticket = tickets[i].String()
		}
		if response.Work != nil {
			result.Status = response.Work.Status
		}
		l.recordGraph(job, &result)
		l.results[job.Argument[0]] = result
	}
}

// submitOnce sends request once. For a single ticketed job it waits up to 1 s for the result.
func (l *loadGenerator) submitOnce(request submitRequest) (response api.SubmitResponse) {
	for i := range request.jobs {
		if request.idempotent {
			request.jobs[i].IdempotencyKey = request.jobs[i].Argument[0]
		}
	}
	if request.jobs[0].TaskName == filesTask {
		return l.postJobWithFile(request.jobs[0])
	}
	if len(request.jobs) == 1 && request.ticketing {
		return l.postJSON("/work/new?wait=1", api.SubmitRequest{Ticketing: true, Data: request.jobs[0]})
	}
	return l.postJSON("/work/batch", api.BatchRequest{Ticketing: request.ticketing, Data: request.jobs})
}

func (l *loadGenerator) postJSON(path string, body any) api.SubmitResponse {
	text, _ := json.Marshal(body) // cannot fail for the request types
	return l.postBody(path, string(text))
}

// postBody posts body to the fronts in round-robin order. After any failure, Result is false.
func (l *loadGenerator) postBody(path, body string, headers ...string) (response api.SubmitResponse) {
	l.semaphore <- struct{}{}
	defer func() { <-l.semaphore }()
	front := l.fronts[int(l.requestCount.Add(1))%len(l.fronts)]
	httpResponse, err := front.TrySend(http.MethodPost, path, body, headers...)
	if err != nil || json.Unmarshal([]byte(httpResponse.Body), &response) != nil || !response.Result {
		l.lastFailure.Store(new(fmt.Sprintf("%s at %s: %v %.300s", path, time.Now().Format(time.TimeOnly), err, httpResponse.Body)))
		return api.SubmitResponse{}
	}
	return response
}

func (l *loadGenerator) countAccepted() (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, result := range l.results {
		if result.Accepted {
			count++
		}
	}
	return count
}
