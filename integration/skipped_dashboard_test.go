package integration

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"workaholic/integration/harness"
)

func TestDashboardShowsFailureBehindSkippedTickets(t *testing.T) {
	t.Parallel()
	const skippedCount = 1500 // more than one scan reads
	p := harness.New(t, harness.Setup{Worklist: `{"fail": {"execFile": "false"}}`})
	p.StartUp()
	failed := p.WaitForFailure(p.Submit("fail"), "exit").Ticket
	skipped := p.SubmitBatch(slices.Repeat([]harness.Job{{Task: "fail", DependsOn: []string{failed}}}, skippedCount))[skippedCount-1]
	p.WaitForFailure(skipped, "skipped")

	overview := p.Get("/").Body
	assert.Contains(t, overview, failed)
	assert.NotContains(t, overview, skipped)
	assert.Contains(t, p.Get("/ui/ticket?ticket="+skipped).Body, "Skipped")
}
