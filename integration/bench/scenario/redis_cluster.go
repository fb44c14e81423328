package scenario

import "workaholic/integration/bench/testbed"

func init() {
	register(Scenario{
		Name: "redis-cluster", Description: "the jobs scenario on a Redis Cluster, against a single server", Order: 51,
		Targets: workaholicOnly,
		Metrics: []Metric{{Name: "`/bin/true` rate on a Redis Cluster, % of that on a single server", GoalValue: 90}},
		Measure: measureRedisClusterRate,
	})
}

func measureRedisClusterRate(tb *testbed.Testbed) ([]float64, error) {
	// A separate trial, so that its processes have exited before the cluster is measured.
	singleServerRate, err := testbed.RunTrial(tb.Context(), tb.Options, tb.Target, measureTrueJobRate)
	if err != nil {
		return nil, err
	}
	if err := tb.UseRedisCluster(); err != nil {
		return nil, err
	}
	clusterRate, err := measureTrueJobRate(tb)
	return wrapSingleValue(100*clusterRate/singleServerRate, err)
}
