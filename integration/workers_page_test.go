package integration

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestWorkersPageScalesOneBossAndShowsRequestedSize(t *testing.T) {
	t.Parallel()
	setup := harness.Setup{Redis: harness.StartRedis(t), Config: harness.Config{"worker.number": 2}}
	p := harness.New(t, setup)
	up := p.StartUp()
	jobs := []*harness.BlockedJob{p.StartBlockedJob("hold"), p.StartBlockedJob("hold")}
	page := livePage{Tab: harness.StartBrowser(t).NewTab(t)}
	page.Open(p.URL + "/ui/workers")
	bossField := `[name=boss][value="` + page.GetValue("[name=boss]") + `"]`
	busyCard, idleCard := "section:has("+bossField+")", "section:not(:has("+bossField+"))"
	idleBoss := harness.New(t, setup).StartBoss() // on the same host
	page.WaitForText(idleCard, "0 of 2 busy")
	assertFieldValues := func() {
		t.Helper()
		assert.Equal(t, "1", page.GetValue(busyCard+" [name=number]"))
		assert.Equal(t, "2", page.GetValue(idleCard+" [name=number]"))
	}

	page.Type(busyCard+" [name=number]", "1")
	page.doubleClick(t, busyCard+" button", func() { page.WaitForText(busyCard, "2 of 2 busy · 1 requested") })
	assertFieldValues()
	p.Post("/ui/scale", "pool=default&number=0").RequireError(http.StatusBadRequest, "bad_request")
	p.Post("/ui/scale", "pool=default&number=0&boss=absent").RequireError(http.StatusNotFound, "not_found")

	for _, job := range jobs {
		job.Release()
	}
	page.WaitForText(busyCard, "0 of 1 busy")
	assert.NotContains(t, page.GetText("main"), "requested")
	assertFieldValues()
	up.WaitForWorkers(1)
	assert.Len(t, idleBoss.ListWorkerPIDs(), 2)
}
