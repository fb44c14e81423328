package conductor

import (
	"context"
	"encoding/json/jsontext"
	"errors"

	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/blobstore"
	"workaholic/internal/protocol"
	"workaholic/internal/ticket"
)

var errDependenciesTooLarge = apierror.New(apierror.TooLarge,
	"they are over a remote job's limit of %d bytes; use smaller messages or fewer dependencies", api.MaxBodyBytes)

// addDependencies adds the results of job's dependencies, if it has any, to task. It returns their size in bytes.
func (h *Handler) addDependencies(ctx context.Context, task *taskResponse, job *protocol.Job) (int, error) {
	if job.DependencyCount == 0 {
		return 0, nil
	}
	list := jsontext.Value("[")
	for dependency, err := range protocol.IterateDependencies(ctx, h.queue.ReadDependencies, job) {
		if err != nil {
			return 0, err
		}
		encoded, err := dependency.Result.Encode()
		if err != nil {
			return 0, err
		}
		if list = append(append(list, encoded...), ','); len(list) > api.MaxBodyBytes {
			return 0, errDependenciesTooLarge
		}
	}
	list[len(list)-1] = ']'
	task.InputData["dependencies"] = list
	return len(list), nil
}

// abandonJob ends the claim of a job for which addDependencies returned cause. It fails the job if cause is permanent.
func (h *Handler) abandonJob(ctx context.Context, p poller, job *protocol.Job, cause error) error {
	report := protocol.Report{Run: job.Run, Disposition: protocol.Deferred}
	if errors.Is(cause, blobstore.ErrNotFound) || errors.Is(cause, apierror.TooLarge) {
		report.Disposition, report.Reason = protocol.Terminal, ticket.ReasonSpawn
		report.Error = "cannot deliver the results of its dependencies: " + cause.Error()
	}
	return h.queue.ReturnJob(ctx, job, report, p.newGroup())
}
