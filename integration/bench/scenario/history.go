package scenario

import (
	"fmt"
	"time"

	"workaholic/integration/bench/testbed"
)

func init() {
	register(Scenario{
		Name: "history", Description: "draining /bin/true with history in PostgreSQL, against none", Order: 62, MaxRounds: 3,
		Targets: workaholicOnly,
		Metrics: []Metric{
			{Name: "`/bin/true` rate with history, % of that without", GoalValue: 85},
			{Name: "history lag after the last job (ms)", LowerIsBetter: true, GoalValue: 1000},
		},
		Measure: measureHistoryOverhead,
	})
}

func measureHistoryOverhead(tb *testbed.Testbed) ([]float64, error) {
	jobCount := testbed.SelectSize(tb, 7500, 50) // enough for many transactions
	measureRate := func(tb *testbed.Testbed) (float64, error) { return measureDrainRate(tb, testbed.TrueTask, jobCount) }
	rateWithoutHistory, err := testbed.RunTrial(tb.Context(), tb.Options, tb.Target, measureRate)
	if err != nil {
		return nil, err
	}

	postgres, err := tb.StartPostgres()
	if err != nil {
		return nil, err
	}
	tb.Config.History.URL = postgres.URL
	rateWithHistory, err := measureRate(tb)
	if err != nil {
		return nil, err
	}
	err = tb.WaitUntil("the outbox to be empty", testbed.DefaultPollInterval, func() (bool, error) {
		size, err := tb.GetOutboxSize()
		return size == 0, err
	})
	if err != nil {
		return nil, err
	}
	outboxEmptyAt := time.Now().UnixMilli()

	rowCount, err := postgres.QueryInt("SELECT count(*) FROM workaholic_history WHERE status = 'end'")
	if err != nil {
		return nil, err
	}
	expectedCount := getBacklogSize(jobCount)
	if rowCount != expectedCount {
		return nil, fmt.Errorf("history has %d tickets, expected %d", rowCount, expectedCount)
	}
	lastFinishedAt, err := postgres.QueryInt("SELECT (extract(epoch FROM max(finished_at)) * 1000)::bigint FROM workaholic_history")
	lagMillis := outboxEmptyAt - int64(lastFinishedAt)
	return []float64{100 * rateWithHistory / rateWithoutHistory, float64(lagMillis)}, err
}
