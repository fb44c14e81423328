package front

import (
	"github.com/gofiber/fiber/v2"

	"workaholic/front/internal/auth"
	"workaholic/front/internal/dashboard"
	"workaholic/internal/api"
)

// route is one endpoint. A request needs any one of its scopes; a route with none rejects every request.
type route struct {
	method string
	path   string
	scopes auth.Scope
	handle auth.HandlerFunc
}

// isReadOnly reports whether the handler changes no state. A worker's GET claims a job.
func (r route) isReadOnly() bool {
	return r.method == fiber.MethodGet && !r.scopes.HasAny(auth.ScopeWork)
}

func (s *server) listRoutes() []route {
	const (
		get  = fiber.MethodGet
		post = fiber.MethodPost
	)
	return []route{
		{get, "/info", auth.Public, s.docs.getInfo},
		{get, "/healthz", auth.Public, s.health.checkLiveness},
		{get, "/readyz", auth.Public, s.health.checkReadiness},
		{get, "/openapi.json", auth.Public, s.docs.getOpenAPI},
		{get, "/docs", auth.Public, s.docs.showReference},

		{post, "/work/new", auth.ScopeSubmit, s.rest.SubmitJob},
		{post, "/work/batch", auth.ScopeSubmit, s.rest.SubmitBatch},
		{post, "/hooks/:task", auth.Webhook | auth.ScopeSubmit, s.rest.ReceiveWebhook},
		{get, "/work/status", auth.ScopeSubmit | auth.ScopeRead, s.rest.GetStatus},
		{get, "/work/result", auth.ScopeSubmit | auth.ScopeRead, s.rest.GetResult},
		{get, "/work/output", auth.ScopeSubmit | auth.ScopeRead, s.rest.GetOutput},
		{get, "/work/file", auth.ScopeSubmit | auth.ScopeRead, s.rest.GetFile},
		{get, "/work/list", auth.ScopeRead, s.rest.ListTickets},
		{get, "/work/count", auth.ScopeRead, s.rest.CountTickets},
		{post, "/work/cancel", auth.ScopeSubmit, s.rest.CancelTicket},
		{post, "/work/retry", auth.ScopeAdmin, s.rest.RetryTicket},
		{post, "/work/delete", auth.ScopeAdmin, s.rest.DeleteTicket},

		{get, "/tasks", auth.ScopeRead, s.rest.ListTasks},
		{get, "/tasks/partitions", auth.ScopeRead, s.rest.ListPartitions},
		{get, "/metrics", auth.ScopeRead, s.metrics.GetMetrics},
		{post, "/tasks/trigger", auth.ScopeSubmit, s.rest.TriggerTask},
		{post, "/tasks/pause", auth.ScopeAdmin, s.rest.PauseTask},
		{post, "/tasks/resume", auth.ScopeAdmin, s.rest.ResumeTask},

		{get, "/workers", auth.ScopeRead, s.rest.ListWorkers},
		{get, "/api/worker/pools", auth.ScopeRead, s.rest.ListPools},
		{post, "/pools/scale", auth.ScopeAdmin, s.rest.ScalePool},

		{post, "/api/token", auth.Public, s.conductor.IssueToken},
		{get, "/api/tasks/poll/:task", auth.ScopeWork, s.conductor.PollTask},
		{get, "/api/tasks/poll/batch/:task", auth.ScopeWork, s.conductor.PollBatch},
		{get, "/api/tasks/:id", auth.ScopeWork, s.conductor.GetTask},
		{post, "/api/tasks", auth.ScopeWork, s.conductor.UpdateTask},
		{post, "/api/tasks/update-v2", auth.ScopeWork, s.conductor.UpdateTaskAndPoll},
		{post, "/api/tasks/:id/log", auth.ScopeWork, s.conductor.AppendLog},

		{post, api.PathClaim, auth.ScopeWork, s.workerAPI.ClaimJob},
		{post, api.PathRenew, auth.ScopeWork, s.workerAPI.RenewLease},
		{post, api.PathFinish, auth.ScopeWork, s.workerAPI.FinishJob},
		{get, api.PathInput, auth.ScopeWork, s.workerAPI.GetInput},
		{get, api.PathDependencies, auth.ScopeWork, s.workerAPI.GetDependencies},
		{post, api.PathFiles, auth.ScopeWork, s.workerAPI.StoreFiles},
		{post, api.PathResult, auth.ScopeWork, s.workerAPI.StoreResult},
		{post, api.PathPublish, auth.ScopeWork, s.workerAPI.PublishWorklist},
		{post, api.PathHeartbeat, auth.ScopeWork, s.workerAPI.RecordHeartbeat},
		{post, api.PathRecover, auth.ScopeWork, s.workerAPI.RecoverRun},

		{get, "/", auth.Page | auth.ScopeSubmit | auth.ScopeRead, s.dashboard.ShowHome},
		{get, "/ui/tickets", auth.Page | auth.ScopeRead, s.dashboard.ShowTickets},
		{get, "/ui/bulk", auth.Page | auth.ScopeAdmin, s.dashboard.ShowBulkConfirmation},
		{post, "/ui/bulk", auth.Page | auth.ScopeAdmin, s.dashboard.ApplyBulk},
		{get, "/ui/ticket", auth.Page | auth.ScopeSubmit | auth.ScopeRead, dashboard.WithPartialIDError(s.dashboard.ShowTicket)},
		{get, "/ui/output", auth.Page | auth.ScopeSubmit | auth.ScopeRead, s.rest.GetOutput},
		{get, "/ui/file", auth.Page | auth.ScopeSubmit | auth.ScopeRead, s.rest.GetFile},
		{get, "/ui/schedules", auth.Page | auth.ScopeRead, s.dashboard.ShowSchedules},
		{post, "/ui/trigger", auth.Page | auth.ScopeSubmit, dashboard.WithRedirect(s.rest.TriggerTask)},
		{get, "/ui/workers", auth.Page | auth.ScopeRead, s.dashboard.ShowWorkers},
		{get, "/ui/run", auth.Page | auth.ScopeSubmit, s.dashboard.ShowRunForm},
		{post, "/ui/run", auth.Page | auth.ScopeSubmit, s.dashboard.SubmitRunForm},
		{post, "/ui/cancel", auth.Page | auth.ScopeSubmit, dashboard.WithRedirect(s.rest.CancelTicket)},
		{post, "/ui/retry", auth.Page | auth.ScopeAdmin, dashboard.WithRedirect(s.rest.RetryTicket)},
		{post, "/ui/pause", auth.Page | auth.ScopeAdmin, dashboard.WithRedirect(s.rest.PauseTask)},
		{post, "/ui/resume", auth.Page | auth.ScopeAdmin, dashboard.WithRedirect(s.rest.ResumeTask)},
		{post, "/ui/scale", auth.Page | auth.ScopeAdmin, dashboard.WithRedirect(s.rest.ScaleBossPool)},
		{get, "/ui/sign-in", auth.Page | auth.Public, s.dashboard.ShowSignIn},
		{post, "/ui/sign-in", auth.Page | auth.Public, s.dashboard.SignIn},
		{post, "/ui/sign-out", auth.Page | auth.Public, s.dashboard.SignOut},
		{get, "/ui/style.css", auth.Public, dashboard.NewAssetHandler("style.css")},
		{get, "/ui/live.js", auth.Public, dashboard.NewAssetHandler("live.js")},
		{get, "/ui/run.js", auth.Public, dashboard.NewAssetHandler("run.js")},
		{get, "/ui/icon.svg", auth.Public, dashboard.NewAssetHandler("icon.svg")},
	}
}

// Endpoints returns every route as "METHOD /path", for the tests that must cover all of them.
func Endpoints() []string {
	var endpoints []string
	for _, route := range new(server).listRoutes() {
		endpoints = append(endpoints, route.method+" "+route.path)
	}
	return endpoints
}
