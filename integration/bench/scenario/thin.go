package scenario

import "workaholic/integration/bench/testbed"

func init() {
	register(Scenario{
		Name: "thin", Description: "the jobs scenario with thin workers, against direct ones", Order: 50,
		Targets: workaholicOnly,
		Metrics: []Metric{{Name: "thin workers' `/bin/true` rate, % of direct ones'", GoalValue: 60}},
		Measure: measureThinRate,
	})
}

func measureThinRate(tb *testbed.Testbed) ([]float64, error) {
	directRate, err := measureTrueJobRate(tb)
	if err != nil {
		return nil, err
	}
	thinRate, err := testbed.RunTrial(tb.Context(), tb.Options, tb.Target.WithThinWorkers(), measureTrueJobRate)
	if err != nil {
		return nil, err
	}
	return []float64{100 * thinRate / directRate}, nil
}
