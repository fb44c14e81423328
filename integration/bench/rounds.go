package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"workaholic/integration/bench/scenario"
	"workaholic/integration/bench/testbed"
)

// runRounds measures each target of s once per round, and returns a row for each metric. The targets are
// interleaved and their order rotates, so that a temporary slowdown of the machine affects all of them.
func runRounds(ctx context.Context, options testbed.Options, s scenario.Scenario, roundCount int) ([]row, error) {
	options.PrivateRedis = s.PrivateRedis
	targets := s.Targets
	if options.BaselinePath != "" {
		targets = slices.Concat(targets, []*testbed.Target{testbed.Baseline})
	}
	rows := make([]row, len(s.Metrics))
	for i, metric := range s.Metrics {
		rows[i] = row{Metric: metric, Samples: map[string][]float64{}}
	}
	for round := range roundCount {
		for offset := range targets {
			target := targets[(round+offset)%len(targets)]
			values, err := testbed.RunTrial(ctx, options, target, s.Measure)
			if err != nil {
				return nil, fmt.Errorf("cannot measure %s of %s: %w", s.Name, target.Name, err)
			}
			fmt.Fprintf(os.Stderr, "%-16s %d/%d  %-14s %.2f\n", s.Name, round+1, roundCount, target.Name, values)
			for i, r := range rows {
				r.Samples[target.Name] = append(r.Samples[target.Name], values[i])
			}
		}
	}
	return rows, nil
}
