package service

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"workaholic/front/internal/auth"
	"workaholic/internal/api"
	"workaholic/internal/apierror"
	"workaholic/internal/protocol"
	"workaholic/internal/queue"
	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// ListTaskNames returns the sorted names of the tasks that principal can access.
func (s *Service) ListTaskNames(ctx context.Context, principal *auth.Principal) ([]string, error) {
	names, err := s.queue.ListTaskNames(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return !principal.CanAccessTask(name) }), nil
}

// GetDefinition returns a task's definition. Pass it through RedactDefinition before showing it.
func (s *Service) GetDefinition(ctx context.Context, principal *auth.Principal, task string) (*worklist.Definition, error) {
	catalog, err := s.queue.GetCatalog(ctx)
	if err != nil {
		return nil, err
	}
	definition := catalog.Tasks[task]
	if definition == nil || !principal.CanAccessTask(task) {
		return nil, apierror.NewUnknownTask(task)
	}
	return definition, nil
}

// RedactDefinition returns a copy of definition without the follow-up tasks that principal cannot
// access. It returns nil for a nil definition.
func RedactDefinition(principal *auth.Principal, definition *worklist.Definition) *worklist.Definition {
	if definition == nil {
		return nil
	}
	redacted := *definition
	redacted.DefaultSuccessors = nil // internal to the queue
	if !principal.CanAccessTask(redacted.OnEnd) {
		redacted.OnEnd = ""
	}
	if !principal.CanAccessTask(redacted.OnError) {
		redacted.OnError = ""
	}
	return &redacted
}

// ListTasks returns the tasks that principal can access and that are registered or have
// unfinished tickets.
func (s *Service) ListTasks(ctx context.Context, principal *auth.Principal) ([]api.Task, error) {
	tasks, _, err := s.readTasks(ctx, principal)
	return slices.DeleteFunc(tasks, func(task api.Task) bool {
		return !task.Registered && task.Counts[ticket.Queued]+task.Counts[ticket.Assigned] <= 0
	}), err
}

// ListOverviewTasks is ListTasks with the unregistered tasks that are paused or have only finished tickets.
// Its count of errored tickets omits the cancelled, superseded and skipped ones.
func (s *Service) ListOverviewTasks(ctx context.Context, principal *auth.Principal) ([]api.Task, error) {
	tasks, states, err := s.readTasks(ctx, principal)
	for i, state := range states {
		tasks[i].Counts[ticket.Errored] = state.FailureCount
	}
	return tasks, err
}

// readTasks returns every task that principal can access, and the state of each.
func (s *Service) readTasks(ctx context.Context, principal *auth.Principal) ([]api.Task, []queue.TaskState, error) {
	names, err := s.ListTaskNames(ctx, principal)
	if err != nil {
		return nil, nil, err
	}
	catalog, err := s.queue.GetCatalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	pools, err := s.queue.ListPools(ctx)
	if err != nil {
		return nil, nil, err
	}
	states, err := s.queue.GetTaskStates(ctx, names)
	if err != nil {
		return nil, nil, err
	}
	var tasks []api.Task
	for i, state := range states {
		name := names[i]
		definition := catalog.Tasks[name]
		tasks = append(tasks, api.Task{
			Name:               name,
			Definition:         RedactDefinition(principal, definition),
			Registered:         definition != nil,
			Paused:             state.Paused,
			Counts:             state.Counts,
			Workers:            countWorkers(pools, name),
			SkippedRuns:        state.SkippedRuns,
			NextRunAt:          getNextRunTime(definition, state),
			LastRun:            state.LastRun,
			ConflictingSources: state.ConflictingSources,
		})
	}
	return tasks, states, nil
}

// getNextRunTime returns nil for a task without a schedule. The time is in the past while a missed run is being queued.
func getNextRunTime(definition *worklist.Definition, state queue.TaskState) *ticket.Time {
	if definition == nil || len(definition.Schedule) == 0 {
		return nil
	}
	if state.NextRunAt != 0 {
		return &state.NextRunAt
	}
	_, nextRunAt, err := definition.Schedule.Advance(time.Time{}, time.Now()) // the timer service is about to store it
	if err != nil {
		return nil
	}
	return new(ticket.Time(nextRunAt.UnixMilli()))
}

// Trigger enqueues the run of a task's first schedule now, and returns its ticket.
func (s *Service) Trigger(ctx context.Context, principal *auth.Principal, task string) (uuid.UUID, error) {
	if !principal.CanAccessTask(task) {
		return uuid.Nil, apierror.NewUnknownTask(task)
	}
	return s.queue.Trigger(ctx, task)
}

func countWorkers(pools []protocol.PoolStatus, task string) int {
	workerCount := 0
	for _, pool := range pools {
		if pool.ServesTask(task) {
			workerCount += len(pool.Workers)
		}
	}
	return workerCount
}

// ListLoadErrors returns the worklists that failed to load, sorted by source. An error may quote
// any task, so a principal with a task restriction gets none.
func (s *Service) ListLoadErrors(ctx context.Context, principal *auth.Principal) ([]api.LoadError, error) {
	if !principal.CanAccessAllTasks() {
		return nil, nil
	}
	errorsBySource, err := s.queue.ListSources(ctx)
	if err != nil {
		return nil, err
	}
	var loadErrors []api.LoadError
	for _, source := range slices.Sorted(maps.Keys(errorsBySource)) {
		if message := errorsBySource[source]; message != "" {
			loadErrors = append(loadErrors, api.LoadError{Source: source, Error: message})
		}
	}
	return loadErrors, nil
}

// GetTaskSummary combines ListTasks and ListLoadErrors.
func (s *Service) GetTaskSummary(ctx context.Context, principal *auth.Principal) (summary api.TasksResponse, err error) {
	summary.Items, err = s.ListTasks(ctx, principal)
	if err != nil {
		return summary, err
	}
	summary.LoadErrors, err = s.ListLoadErrors(ctx, principal)
	return summary, err
}

// SetPaused pauses or resumes a task.
func (s *Service) SetPaused(ctx context.Context, principal *auth.Principal, task string, paused bool) error {
	if !principal.CanAccessTask(task) {
		return apierror.NewUnknownTask(task)
	}
	return s.queue.SetPaused(ctx, task, paused)
}
