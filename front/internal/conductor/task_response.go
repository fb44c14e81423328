package conductor

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// taskResponse is a job in the format of Conductor's Task.
type taskResponse struct {
	TaskID                 string                    `json:"taskId"`
	WorkflowInstanceID     uuid.UUID                 `json:"workflowInstanceId"`
	TaskType               string                    `json:"taskType"`
	TaskDefName            string                    `json:"taskDefName"`
	ReferenceTaskName      string                    `json:"referenceTaskName"`
	Status                 string                    `json:"status"`
	InputData              map[string]jsontext.Value `json:"inputData"`
	OutputData             jsontext.Value            `json:"outputData"`
	RetryCount             int                       `json:"retryCount"`
	PollCount              int                       `json:"pollCount,omitzero"` // 0 once the attempt has ended
	ResponseTimeoutSeconds int64                     `json:"responseTimeoutSeconds"`
	WorkerID               string                    `json:"workerId"`
	Domain                 string                    `json:"domain,omitzero"`
	ReasonForIncompletion  string                    `json:"reasonForIncompletion,omitzero"`
}

func newTaskResponse(job *protocol.Job, p poller, definition *worklist.Definition) taskResponse {
	// Rounded down, since SDKs schedule their lease renewals by it.
	leaseSeconds := job.LeaseMillis / time.Second.Milliseconds()
	return taskResponse{
		TaskID:                 formatTaskID(job),
		WorkflowInstanceID:     job.Ticket,
		TaskType:               job.Task,
		TaskDefName:            job.Task,
		ReferenceTaskName:      job.Task,
		Status:                 statusInProgress,
		InputData:              buildInputData(job, definition),
		OutputData:             buildOutputData(job.Message),
		RetryCount:             job.Attempt - 1,
		PollCount:              job.Callbacks + 1,
		ResponseTimeoutSeconds: max(leaseSeconds, 1),
		WorkerID:               p.workerID,
		Domain:                 p.domain,
	}
}

// buildOutputData returns Conductor's outputData, which is always an object.
func buildOutputData(message []byte) jsontext.Value {
	if data := ticket.MessageJSON(message); data.Kind() == '{' {
		return data
	}
	return jsontext.Value("{}")
}

// buildInputData returns Conductor's inputData, which is always an object. An input that is not
// a JSON object goes under the key "input" or "inputBase64".
func buildInputData(job *protocol.Job, definition *worklist.Definition) map[string]jsontext.Value {
	data := map[string]jsontext.Value{}
	setField := func(key string, value any) {
		data[key], _ = json.Marshal(value, ticket.AllowInvalidUTF8) // cannot fail for strings and bytes
	}
	request := job.Request.Unpack()
	input := jsontext.Value(job.Input)
	switch {
	case len(input) == 0:
	case request.InputIsJSON && input.Kind() == '{':
		_ = json.Unmarshal(input, &data) // the object was validated at submission
	case request.InputIsJSON:
		data["input"] = input
	case utf8.Valid(input):
		setField("input", string(input))
	default:
		setField("inputBase64", job.Input)
	}
	if request.Event != "" {
		setField("WORKAHOLIC_EVENT", request.Event)
	}
	// Set last, so that a field of the input cannot override the validated arguments.
	setField("argument", definition.WithDefaults(request.Arguments))
	return data
}
