package front

import (
	"slices"

	"workaholic/front/internal/httpapi"
	"workaholic/front/internal/service"
	"workaholic/internal/suggest"
)

// queryParametersByPath lists the query parameters that each route accepts besides "password".
// A route that is absent ignores unknown parameters, because other parties write its URL: 1.x
// clients, webhook senders, Conductor's SDKs, browsers, probes and thin workers of other versions.
var queryParametersByPath = map[string][]string{
	"/work/new":         {"wait", "follow", "outcomes"},
	"/work/batch":       {"check", "batch", "outcomes"},
	"/work/result":      {"ticket", "wait"},
	"/work/output":      {"ticket", "stream", "follow", "passages", "attempt", "offset"},
	"/work/list":        slices.Concat(service.FilterKeys, []string{"limit", "cursor"}),
	"/work/count":       service.FilterKeys,
	"/work/file":        {"ticket", "name"},
	"/work/cancel":      {},
	"/work/retry":       {},
	"/work/delete":      {},
	"/tasks":            {},
	"/tasks/partitions": {"taskName"},
	"/tasks/trigger":    {},
	"/tasks/pause":      {},
	"/tasks/resume":     {},
	"/metrics":          {},
	"/workers":          {},
	"/api/worker/pools": {"runtime", "status"},
	"/pools/scale":      {},
}

// validateQuery returns an error for the first query parameter that is not in allowedNames.
func validateQuery(r httpapi.Request, allowedNames []string) error {
	if len(r.Request().URI().QueryString()) == 0 {
		return nil
	}
	for name := range r.Context().QueryArgs().All() {
		if string(name) == "password" || slices.Contains(allowedNames, string(name)) {
			continue
		}
		remedy := "remove it, since this endpoint takes none"
		if len(allowedNames) > 0 {
			remedy = suggest.FormatSuggestion(string(name), allowedNames)
		}
		return httpapi.NewBadRequest("the query has an unknown parameter %.100q; %s", string(name), remedy)
	}
	return nil
}
