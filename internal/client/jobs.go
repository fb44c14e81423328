package client

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"workaholic/internal/api"
	"workaholic/internal/ticket"
)

// MaxBatchBytes is the maximum total size of the jobs in one batch, counting one comma per job.
const MaxBatchBytes = api.MaxBodyBytes - len(submitBodyFormat) - len("[]")

const submitBodyFormat = `{"ticketing":true,"data":%s}`

// Job is a job to submit. Its fields are unparsed user input, which the front validates.
type Job struct {
	Task           string
	Arguments      []string
	Input          []byte
	InputIsJSON    bool
	DelaySeconds   string
	RunAt          string // RFC 3339
	IdempotencyKey string
	Domain         string
	Version        string
	Priority       string
	Partition      string
	Labels         ticket.Labels
	DependsOn      []string // ticket IDs
	RunIf          string
	Files          []LocalFile
	Follow         bool // whether the caller follows the output of every attempt
}

// Submit enqueues job. The response always has a ticket, which is another job's if the response is Skipped.
func (c *Client) Submit(ctx context.Context, job Job) (response api.SubmitResponse, err error) {
	path := "/work/new"
	if job.Follow {
		path += "?follow=1"
	}
	if !job.needsJSON() {
		err = c.postMultipart(ctx, path, nil, newMultipartBody(job.listFormFields(), job.Files), &response)
		return response, err
	}
	data, err := job.encodeJSON()
	if err != nil {
		return response, fmt.Errorf("cannot send the job: %w", err)
	}
	return c.postJobData(ctx, path, nil, data, job.Files)
}

// needsJSON reports whether a form cannot carry job. In the name of a form's field, brackets are syntax.
func (job Job) needsJSON() bool {
	for key := range job.Labels {
		if strings.ContainsAny(key, "[]") {
			return true
		}
	}
	return job.InputIsJSON
}

// postJobData sends a submit request whose member "data" is the JSON value data.
func (c *Client) postJobData(ctx context.Context, requestURI string, header http.Header, data []byte, files []LocalFile) (api.SubmitResponse, error) {
	var response api.SubmitResponse
	var err error
	if len(files) == 0 {
		err = c.call(ctx, http.MethodPost, requestURI, header, fmt.Appendf(nil, submitBodyFormat, data), &response)
	} else {
		body := newMultipartBody([]formField{{"ticketing", "true"}, {"data", string(data)}}, files)
		err = c.postMultipart(ctx, requestURI, header, body, &response)
	}
	return response, err
}

// getStringFields returns the non-empty string fields of job, keyed by their names in the API.
func (job Job) getStringFields() map[string]string {
	fields := map[string]string{
		"taskName":       job.Task,
		"delaySeconds":   job.DelaySeconds,
		"runAt":          job.RunAt,
		"idempotencyKey": job.IdempotencyKey,
		"domain":         job.Domain,
		"version":        job.Version,
		"priority":       job.Priority,
		"partition":      job.Partition,
		"runIf":          job.RunIf,
	}
	maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
	return fields
}

// listFormFields is the default encoding, because a JSON string cannot carry arbitrary bytes.
func (job Job) listFormFields() []formField {
	fields := []formField{{"ticketing", "true"}}
	for name, value := range job.getStringFields() {
		fields = append(fields, formField{"data[" + name + "]", value})
	}
	if len(job.Input) > 0 {
		fields = append(fields, formField{"data[input]", string(job.Input)})
	}
	for _, argument := range job.Arguments {
		fields = append(fields, formField{"data[argument][]", argument})
	}
	for key, value := range job.Labels {
		fields = append(fields, formField{"data[labels][" + key + "]", value})
	}
	for _, id := range job.DependsOn {
		fields = append(fields, formField{"data[dependsOn][]", id})
	}
	return fields
}

// encodeJSON embeds job.Input as a JSON value if job.InputIsJSON.
func (job Job) encodeJSON() ([]byte, error) {
	arguments, err := json.Marshal(job.Arguments)
	if err != nil {
		return nil, errors.New("an argument is not UTF-8, so it cannot be sent with JSON input, or with brackets in a label's key")
	}
	fields := map[string]any{"argument": jsontext.Value(arguments)}
	if job.InputIsJSON {
		fields["input"] = jsontext.Value(job.Input)
	} else if len(job.Input) > 0 {
		fields["inputBase64"] = job.Input
	}
	if len(job.Labels) > 0 {
		fields["labels"] = job.Labels
	}
	if len(job.DependsOn) > 0 {
		fields["dependsOn"] = job.DependsOn
	}
	for name, value := range job.getStringFields() {
		encoded, _ := json.Marshal(value, ticket.AllowInvalidUTF8) // cannot fail for a string
		fields[name] = jsontext.Value(encoded)
	}
	return json.Marshal(fields)
}
