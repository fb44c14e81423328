package workerapi

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"slices"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/httpapi"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/worklist"
)

const maxPublisherIDBytes = 64

// PublishWorklist handles api.PathPublish.
func (h *Handler) PublishWorklist(ctx context.Context, r auth.Request) error {
	registration, err := parseRegistration(r.Request)
	if err != nil {
		return err
	}
	for name, definition := range registration.Tasks {
		err := checkTaskAccess(r.Principal, name, cmp.Or(definition.OnEnd, name), cmp.Or(definition.OnError, name))
		if err != nil {
			return err
		}
	}
	registration.Source = r.Principal.QualifyName(registration.Source)
	known, err := h.queue.Publish(ctx, registration)
	if err != nil {
		return err
	}
	return r.WriteJSON(api.PublishResponse{Known: known})
}

func parseRegistration(r httpapi.Request) (protocol.Registration, error) {
	var body struct {
		protocol.Registration
		Tasks jsontext.Value `json:"tasks"` // kept raw for ParseDefinitions, which validates it
	}
	if err := unmarshalBody(r, &body); err != nil {
		return protocol.Registration{}, err
	}
	registration := body.Registration
	if err := validateSource(registration.Source); err != nil {
		return protocol.Registration{}, err
	}
	if length := len(registration.PublisherID); length > maxPublisherIDBytes {
		return protocol.Registration{}, httpapi.NewBadRequest("publisher has %d bytes: the maximum is %d", length, maxPublisherIDBytes)
	}
	if body.Tasks != nil {
		definitions, err := worklist.ParseDefinitions(body.Tasks)
		if err != nil {
			return protocol.Registration{}, httpapi.NewBadRequest("%.500v", err)
		}
		registration.Tasks = definitions
	}
	return registration, nil
}

// RecordHeartbeat handles api.PathHeartbeat.
func (h *Handler) RecordHeartbeat(ctx context.Context, r auth.Request) error {
	var heartbeat protocol.Heartbeat
	if err := unmarshalBody(r.Request, &heartbeat); err != nil {
		return err
	}
	if err := validateHeartbeat(&heartbeat); err != nil {
		return err
	}
	if heartbeat.Cluster != nil && !r.Principal.CanAccessAllTasks() {
		return apierror.New(apierror.Forbidden, "a cluster's maximums govern every task; join one with a token for all tasks")
	}
	heartbeat.ID = r.Principal.QualifyName(heartbeat.ID)
	for i := range heartbeat.PoolStatuses {
		pool := &heartbeat.PoolStatuses[i]
		// If a worklist edit adds a task that the token does not cover, the boss stays registered without it.
		pool.Tasks = slices.DeleteFunc(pool.Tasks, func(task string) bool { return !r.Principal.CanAccessTask(task) })
		for j := range pool.Workers {
			pool.Workers[j].OwnerID = r.Principal.QualifyName(pool.Workers[j].OwnerID)
		}
	}
	desiredState, err := h.queue.Heartbeat(ctx, heartbeat)
	if err != nil {
		return err
	}
	return r.WriteJSON(desiredState)
}

// RecoverRun handles api.PathRecover, which a boss calls for a worker that has died.
func (h *Handler) RecoverRun(ctx context.Context, r auth.Request) error {
	var request protocol.RecoverRequest
	if err := unmarshalBody(r.Request, &request); err != nil {
		return err
	}
	if err := validateRequiredIdentifiers("holder", request.OwnerID); err != nil { // the JSON name of OwnerID
		return err
	}
	request.OwnerID = r.Principal.QualifyName(request.OwnerID)
	if request.StartedToken != protocol.AnyRun {
		request.StartedToken = r.Principal.QualifyName(request.StartedToken)
	}
	if err := h.queue.Recover(ctx, request); err != nil {
		return err
	}
	return r.WriteOK()
}
