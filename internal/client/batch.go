package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/uuid"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
)

// maxRequestJobBytes bounds the jobs of one request of SubmitLeadingJobs. It also keeps their dependencies under the front's limit.
const maxRequestJobBytes = 1 << 20

// SubmitBatch enqueues jobs atomically and returns their ticket IDs in order.
// Each job is a JSON object, and all share files. idempotencyKey may be empty.
// The jobs get the label batch=batchID, as ticket.Submission.BatchID describes.
func (c *Client) SubmitBatch(ctx context.Context, batchID string, jobs [][]byte, files []LocalFile, idempotencyKey string) ([]uuid.UUID, error) {
	return c.postBatch(ctx, "/work/batch?batch="+url.QueryEscape(batchID), jobs, files, idempotencyKey)
}

// ValidateBatch runs the validation of SubmitBatch without enqueuing any job.
func (c *Client) ValidateBatch(ctx context.Context, jobs [][]byte, idempotencyKey string) error {
	_, err := c.postBatch(ctx, "/work/batch?check=1", jobs, nil, idempotencyKey)
	return err
}

func (c *Client) postBatch(ctx context.Context, requestURI string, jobs [][]byte, files []LocalFile, idempotencyKey string) ([]uuid.UUID, error) {
	if !isValidHeaderValue(idempotencyKey) {
		return nil, errors.New("invalid idempotency key: it contains a control character; use plain text")
	}
	header := http.Header{"Idempotency-Key": {idempotencyKey}}
	response, err := c.postJobData(ctx, requestURI, header, encodeArray(jobs), files)
	return response.Tickets, err
}

// SubmitLeadingJobs atomically enqueues as many leading jobs as fit in one request, which is at least one, and
// returns their tickets and outcomes. The jobs must have idempotency keys and the same files. It retries transient errors.
// jobCount is the number of jobs in the request, also after an error.
func (c *Client) SubmitLeadingJobs(ctx context.Context, jobs []Job) (response api.SubmitResponse, jobCount int, err error) {
	encodedJobs, err := encodeLeadingJobs(jobs)
	if err != nil {
		return response, 1, err
	}
	jobCount = max(len(encodedJobs), 1)
	err = c.Retry(ctx, func() (err error) {
		if len(encodedJobs) == 0 {
			err = c.postMultipart(ctx, "/work/new?outcomes=1", nil, newMultipartBody(jobs[0].listFormFields(), jobs[0].Files), &response)
			response.Tickets = []uuid.UUID{response.Ticket}
			return err
		}
		response, err = c.postJobData(ctx, "/work/batch?outcomes=1", nil, encodeArray(encodedJobs), jobs[0].Files)
		return err
	})
	if err == nil && (len(response.Tickets) != jobCount || len(response.Outcomes) != jobCount) {
		err = fmt.Errorf("the response from %s has %d outcomes for %d jobs; check that this is a Workaholic front",
			c.baseURL, len(response.Outcomes), jobCount)
	}
	return response, jobCount, err
}

// encodeLeadingJobs encodes jobs as JSON, up to the first that does not fit or whose arguments only a form can carry.
// If it returns no job and no error, the first job must be sent as a form.
func encodeLeadingJobs(jobs []Job) (encodedJobs [][]byte, err error) {
	totalBytes := 0
	for index, job := range jobs {
		encoded, err := job.encodeJSON()
		totalBytes += len(encoded)
		mustEncode := index == 0 && job.needsJSON()
		if mustEncode && err != nil {
			return nil, apierror.New(apierror.BadArguments, "%v", err)
		}
		if !mustEncode && (err != nil || totalBytes > maxRequestJobBytes) {
			break
		}
		encodedJobs = append(encodedJobs, encoded)
	}
	return encodedJobs, nil
}

// encodeArray returns the JSON array of elements, each of which is JSON.
func encodeArray(elements [][]byte) []byte {
	return fmt.Appendf(nil, "[%s]", bytes.Join(elements, []byte(",")))
}
