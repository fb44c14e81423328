// Package workerapi handles the protocol of thin workers and their bosses. It validates each call
// and forwards it to the queue. Every name that a client chooses is qualified with the name of its
// credential, so that no client can affect the runs or registrations of another.
package workerapi

import (
	"encoding/json/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/apierror"
	"workaholic/internal/queue"
)

// Handler handles the thin-worker endpoints. Each exported method is an auth.HandlerFunc.
type Handler struct {
	queue *queue.Queue
}

// NewHandler returns the handler of the thin-worker endpoints.
func NewHandler(q *queue.Queue) *Handler {
	return &Handler{queue: q}
}

// unmarshalBody decodes a body from Workaholic's own client, which always sends JSON.
func unmarshalBody(r httpapi.Request, target any, options ...json.Options) error {
	if err := json.Unmarshal(r.PeekBody(), target, options...); err != nil {
		return httpapi.NewBadRequest("cannot read the body: %.300v", err)
	}
	return nil
}

func checkTaskAccess(principal *auth.Principal, tasks ...string) error {
	for _, task := range tasks {
		if !principal.CanAccessTask(task) {
			return apierror.New(apierror.Forbidden,
				"this token does not cover the task %.200q; remove it from the worklist, or add it to the token's tasks", task)
		}
	}
	return nil
}
