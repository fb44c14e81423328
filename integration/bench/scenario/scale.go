package scenario

import (
	"fmt"
	"slices"

	"workaholic/integration/bench/testbed"
)

// A probe measures one rate of a deployment.
type probe struct {
	name        string
	measureRate func(*deployment) (float64, error)
}

// A scaleTest compares a deployment that is large in one dimension with a small one.
type scaleTest struct {
	name      string
	sizeLabel string
	probes    []probe
	// configure, if set, enlarges the deployment before it starts.
	configure func(*deployment)
	// addLoad, if set, enlarges the running deployment. verify, if not nil, checks that the load lasted until the end.
	addLoad func(*deployment) (verify func() error, err error)
}

func init() {
	listProbe := probe{"list pages/s", (*deployment).measureListRate}
	probes := []probe{
		{"status/s", (*deployment).measureStatusRate},
		{"jobs/s", (*deployment).measureJobRate},
		{"submits/s", (*deployment).measureSubmitRate},
	}
	tests := []scaleTest{
		{name: "million", sizeLabel: "1,000,000 queued", probes: append([]probe{listProbe}, probes...), addLoad: enqueueMillionJobs},
		{name: "many-tasks", sizeLabel: "500 tasks", probes: probes, configure: configureManyTasks},
		{name: "many-workers", sizeLabel: "200 workers", probes: probes, configure: configureManyWorkers},
		{name: "many-waiting", sizeLabel: "5,000 waiting clients", probes: probes, addLoad: addWaitingClients},
	}
	for _, test := range tests {
		var metrics []Metric
		for _, probe := range test.probes {
			metrics = append(metrics, Metric{Name: fmt.Sprintf("%s with %s, %% of that when small", probe.name, test.sizeLabel), GoalValue: 80})
		}
		register(Scenario{
			Name: test.name, Description: "the rates with " + test.sizeLabel + ", against the same when small", Order: 200, MaxRounds: 1,
			Targets: workaholicOnly,
			Metrics: metrics,
			Measure: test.measure,
		})
	}
}

func configureManyTasks(d *deployment) { d.jobs = addManyTasks(d.Testbed) }

func configureManyWorkers(d *deployment) {
	d.Config.Worker.Number = testbed.SelectSize(d.Testbed, 200, 8)
}

// measure builds the large deployment once, and compares it with a new small one in each of tb.Rounds rounds.
// It returns the median ratio of each probe, as a percentage.
func (test scaleTest) measure(tb *testbed.Testbed) ([]float64, error) {
	large, err := startDeployment(tb, test.configure)
	if err != nil {
		return nil, err
	}
	var verify func() error
	if test.addLoad != nil {
		verify, err = test.addLoad(large)
		if err != nil {
			return nil, err
		}
	}

	samplesByProbe := make([][]float64, len(test.probes))
	for round := range tb.Rounds {
		ratios, err := testbed.RunTrial(tb.Context(), tb.Options, tb.Target, func(smallTestbed *testbed.Testbed) ([]float64, error) {
			return test.measureRound(smallTestbed, large, round)
		})
		if err != nil {
			return nil, err
		}
		for i, ratio := range ratios {
			samplesByProbe[i] = append(samplesByProbe[i], ratio)
		}
	}
	var percentages []float64
	for _, samples := range samplesByProbe {
		percentages = append(percentages, 100*Median(samples))
	}
	if verify != nil {
		err = verify()
	}
	return percentages, err
}

// measureRound starts a small deployment on smallTestbed, and returns for each probe the rate of large divided by
// that of the small one. Which of them is measured first alternates with round.
func (test scaleTest) measureRound(smallTestbed *testbed.Testbed, large *deployment, round int) ([]float64, error) {
	small, err := startDeployment(smallTestbed, nil)
	if err != nil {
		return nil, err
	}
	order := []*deployment{small, large}
	if round%2 == 1 {
		slices.Reverse(order)
	}
	var ratios []float64
	for _, probe := range test.probes {
		rates := map[*deployment]float64{}
		for _, d := range order {
			rates[d], err = probe.measureRate(d)
			if err != nil {
				return nil, fmt.Errorf("cannot measure %s: %w", probe.name, err)
			}
		}
		ratios = append(ratios, rates[large]/rates[small])
	}
	return ratios, nil
}
