package rest

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"

	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/service"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// bodyKind is the type of a submit request's data field.
type bodyKind int

const (
	singleJob bodyKind = iota // an object, for /work/new
	jobBatch                  // a list, for /work/batch
)

var bodyFields = []string{"data", "ticketing", "password"}

var jobFields = []string{
	"taskName", "argument", "input", "inputBase64", "delaySeconds", "runAt", "idempotencyKey", "domain", "version",
	"priority", "partition", "labels", "name", "dependsOn", "runIf",
}

var errMissingData = httpapi.NewBadRequest(`the body has no data; a job looks like {"data": {"taskName": "echo"}}`)

// decodeSubmitRequest decodes a body and closes d.
func decodeSubmitRequest(d *httpapi.Decoder, kind bodyKind) (service.SubmitRequest, error) {
	var request service.SubmitRequest
	for field := range d.ReadObject("the body") {
		switch {
		case field == "ticketing":
			request.Ticketing = d.ReadBool(field)
		case field == "password":
			d.SkipValue()
		case slices.Contains(jobFields, field):
			d.Fail(httpapi.NewBadRequest("the body has the field %q at its top level; move it into data", field))
		case field != "data":
			d.Fail(httpapi.NewUnknownFieldError("the body", field, bodyFields))
		case d.IsForm() && d.PeekKind() == '"':
			request.Jobs = decodeJSONField(d, kind)
		default:
			request.Jobs = decodeData(d, kind)
		}
	}
	if d.Err() == nil && request.Jobs == nil {
		d.Fail(errMissingData)
	}
	return request, d.Close()
}

func decodeData(d *httpapi.Decoder, kind bodyKind) []ticket.Submission {
	if kind == jobBatch {
		return decodeBatch(d)
	}
	if d.PeekKind() == '[' {
		d.Fail(httpapi.NewBadRequest("data must be an object; send a list to /work/batch"))
	}
	return []ticket.Submission{decodeJob(d)}
}

// decodeJSONField decodes the JSON text in a form's field "data".
func decodeJSONField(form *httpapi.Decoder, kind bodyKind) []ticket.Submission {
	d := httpapi.NewDecoder(nil, []byte(form.ReadString("data")))
	if d.IsForm() || (d.PeekKind() != '{' && d.PeekKind() != '[') {
		d.ReplaceError(httpapi.NewBadRequest("data must be an object, or a list for /work/batch; send JSON, or fields such as data[taskName]"))
	}
	jobs := decodeData(d, kind)
	form.Fail(d.Close())
	return jobs
}

// decodeBatch returns a non-nil slice, even for an empty batch.
func decodeBatch(d *httpapi.Decoder) []ticket.Submission {
	jobs := make([]ticket.Submission, 0, min(d.EstimateFieldCount("taskName"), api.MaxBatchJobs))
	for i := range d.ReadList("a batch's data") {
		if i == api.MaxBatchJobs {
			d.Fail(httpapi.NewBadRequest("the batch is over the limit of 10,000 jobs; split it"))
			break
		}
		jobs = append(jobs, decodeJob(d))
		if err := d.Err(); err != nil {
			// The batch's size is not known yet, so the error has an index even in a batch of one.
			d.ReplaceError(&apierror.JobError{Index: i, Err: err})
		}
	}
	return jobs
}

func decodeJob(d *httpapi.Decoder) ticket.Submission {
	var job ticket.Submission
	var inputFieldCount, startFieldCount int
	for field := range d.ReadObject("data") {
		switch field {
		case "taskName":
			job.Task = d.ReadString(field)
		case "argument":
			job.Request.Arguments = decodeArguments(d)
		case "input":
			inputFieldCount++
			job.Input, job.Request.InputIsJSON = decodeInput(d)
		case "inputBase64":
			inputFieldCount++
			job.Input = decodeBase64Input(d)
		case "delaySeconds":
			startFieldCount++
			job.Delay = d.ReadSeconds(field, api.MaxDelay)
		case "runAt":
			startFieldCount++
			job.RunAt = d.ReadTime(field)
		case "idempotencyKey":
			job.IdempotencyKey = d.ReadIdentifier(field)
		case "domain":
			job.Domain = d.ReadIdentifier(field)
		case "version":
			job.Request.Version = d.ReadIdentifier(field)
		case "priority":
			job.Priority = new(d.ReadInt(field, worklist.MinPriority, worklist.MaxPriority))
		case "partition":
			job.Partition = d.ReadIdentifier(field)
		case "labels":
			job.Labels = decodeLabels(d)
		case "name":
			job.Name = d.ReadString(field)
			d.Fail(service.ValidateJobName(job.Name))
		case "dependsOn":
			job.DependsOn = decodeDependsOn(d)
		case "runIf":
			job.RunIf = decodeRunIf(d)
		default:
			d.Fail(httpapi.NewUnknownFieldError("data", field, jobFields))
		}
	}
	switch {
	case job.Task == "":
		d.Fail(service.ErrMissingTaskName)
	case inputFieldCount > 1:
		d.Fail(httpapi.NewBadRequest("data has both input and inputBase64; keep one"))
	case job.RunIf == ticket.RunIfFailure && len(job.DependsOn) == 0:
		d.Fail(httpapi.NewBadRequest(`runIf is "failure", but dependsOn is empty; add the jobs that it refers to`))
	case startFieldCount > 1:
		d.Fail(httpapi.NewBadRequest("data has both delaySeconds and runAt; keep one"))
	}
	return job
}

func decodeArguments(d *httpapi.Decoder) []string {
	var arguments []string
	var validator service.ArgumentValidator
	for i := range d.ReadList("argument") {
		argument := d.ReadString("each argument")
		d.Fail(validator.ValidateArgument(i, argument))
		arguments = append(arguments, argument)
	}
	return arguments
}

// decodeInput returns the content of a string, or the JSON text of any other value.
func decodeInput(d *httpapi.Decoder) (input []byte, isJSON bool) {
	if d.PeekKind() == '"' {
		return []byte(d.ReadString("input")), false
	}
	return bytes.Clone(d.ReadRawValue()), true
}

func decodeBase64Input(d *httpapi.Decoder) []byte {
	unpadded := strings.TrimRight(d.ReadString("inputBase64"), "=\r\n")
	input, err := base64.RawStdEncoding.DecodeString(unpadded)
	if err != nil {
		d.Fail(httpapi.NewBadRequest("cannot read inputBase64: %v; use standard base64, and in a form write + as %%2B", err))
		return nil
	}
	return input
}
