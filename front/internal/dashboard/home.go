package dashboard

import (
	"context"

	"workaholic/front/internal/auth"
)

// ShowHome handles GET /. It shows the overview, or the Run form to a principal without the scope "read".
func (h *Handler) ShowHome(ctx context.Context, r auth.Request) error {
	if !r.Principal.HasScope(auth.ScopeRead) {
		return h.ShowRunForm(ctx, r)
	}
	return h.ShowOverview(ctx, r)
}
