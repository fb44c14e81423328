package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"workaholic/integration/bench/scenario"
	"workaholic/integration/bench/testbed"
)

func TestFormatGoalComparesMedianWithBestPeer(t *testing.T) {
	samples := map[string][]float64{
		testbed.Workaholic.Name: {900, 40, 1},
		testbed.Peers[0].Name:   {10, 10, 500},
		testbed.Peers[1].Name:   {20, 20, 20},
		testbed.Baseline.Name:   {5, 5, 5},
		testbed.Floor.Name:      {1000, 1000, 1000},
	}
	for expected, metric := range map[string]scenario.Metric{
		"≥ 2×: met":                           {GoalRatio: 2},
		"≥ 3×: **missed**":                    {GoalRatio: 3},
		"≤ 4×: met":                           {GoalRatio: 4, LowerIsBetter: true},
		"≤ 3×: **missed**":                    {GoalRatio: 3, LowerIsBetter: true},
		"≤ 45: met":                           {GoalValue: 45, LowerIsBetter: true},
		"≤ 39: **missed**":                    {GoalValue: 39, LowerIsBetter: true},
		"≥ 3× asynq: met":                     {GoalRatio: 3, GoalPeer: "asynq"},
		"≥ 5× asynq: **missed**":              {GoalRatio: 5, GoalPeer: "asynq"},
		"≥ 3× or 4% of the floor: met":        {GoalRatio: 3, GoalFloorPercent: 4},
		"≥ 3× or 5% of the floor: **missed**": {GoalRatio: 3, GoalFloorPercent: 5},
		"":                                    {},
	} {
		assert.Equal(t, expected, formatGoal(row{metric, samples}))
	}
}

func TestFormatTablesOmitsRatioWithoutPeers(t *testing.T) {
	withoutPeer := row{scenario.Metric{Name: "lists/s", GoalRatio: 2}, map[string][]float64{testbed.Workaholic.Name: {1234.6}}}
	assert.Equal(t, "|  | Workaholic | rounds | target |\n|---|--:|--:|---|\n| lists/s | 1,235 | 1 |  |\n", formatTables([]row{withoutPeer}))
}

func TestFormatTablesShowsBaselineInItsOwnColumn(t *testing.T) {
	withPeer := newPeerRow(scenario.Metric{Name: "submits/s", GoalRatio: 2}, 30, 10)
	withPeer.Samples[testbed.Baseline.Name] = []float64{60}
	withoutPeer := row{scenario.Metric{Name: "lists/s"}, map[string][]float64{testbed.Workaholic.Name: {7}, testbed.Baseline.Name: {8}}}

	expected := `|  | Workaholic | baseline | asynq | asynq, 10 ms | BullMQ | River | floor | to best peer | rounds | target |
|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|
| submits/s | 30 | 60 | 10 |  |  |  |  | 3.00× | 1 | ≥ 2×: met |

|  | Workaholic | baseline | rounds | target |
|---|--:|--:|--:|---|
| lists/s | 7 | 8 | 1 |  |
`
	assert.Equal(t, expected, formatTables([]row{withPeer, withoutPeer}))
}

func newPeerRow(metric scenario.Metric, workaholicValue, peerValue float64) row {
	return row{metric, map[string][]float64{testbed.Workaholic.Name: {workaholicValue}, testbed.Peers[0].Name: {peerValue}}}
}

func TestLoadResultsReplacesRowsOnlyUnderSameConditions(t *testing.T) {
	saveResults := func(conditions string, rows ...row) string {
		path := filepath.Join(t.TempDir(), "results.json")
		require.NoError(t, (&results{conditions, rows}).save(path))
		return path
	}
	submits := scenario.Metric{Name: "submits/s"}
	status := scenario.Metric{Name: "status/s"}
	firstPath := saveResults("2 cores", newPeerRow(submits, 1, 1), newPeerRow(status, 2, 1))

	merged, err := loadResults([]string{firstPath, saveResults("2 cores", newPeerRow(submits, 3, 1))})
	require.NoError(t, err)
	assert.Equal(t, []row{newPeerRow(submits, 3, 1), newPeerRow(status, 2, 1)}, merged.Rows)

	_, err = loadResults([]string{firstPath, saveResults("8 cores")})
	assert.ErrorContains(t, err, "other conditions")
}

func TestWritePlotLabelsImprovementFactors(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plot.svg")
	require.NoError(t, writePlot(path, []row{
		newPeerRow(scenario.Metric{Name: "a <b> & `c`", GoalRatio: 2}, 15, 10),
		newPeerRow(scenario.Metric{Name: "wait (ms)", LowerIsBetter: true, GoalRatio: 0.5}, 1, 4),
	}))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var svg struct {
		Texts []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal(data, &svg))
	assert.Subset(t, svg.Texts, []string{"a <b> & c", "1.50× (missed 2×)", "wait", "4.00×"})
}
