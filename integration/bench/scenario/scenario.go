// Package scenario defines what the benchmark measures. Each scenario registers itself from its own file.
package scenario

import (
	"cmp"
	"fmt"
	"slices"

	"workaholic/integration/bench/testbed"
)

// Scenario is a measurement procedure and the metrics that it produces.
type Scenario struct {
	Name        string
	Description string
	// Order is the position in the run and in the table. Ties are sorted by Name.
	Order int
	// MaxRounds, if set, limits the rounds of a scenario that has little variance or repeats within a trial.
	MaxRounds int
	// PrivateRedis sets testbed.Options.PrivateRedis.
	PrivateRedis bool
	Targets      []*testbed.Target
	Metrics      []Metric
	// Measure runs one trial on a new testbed, and returns one value for each element of Metrics.
	// It must return an error if the work that it timed was not completed.
	Measure func(tb *testbed.Testbed) ([]float64, error)
}

// Group returns "peers" if the scenario measures any peer, and "alone" otherwise.
func (s Scenario) Group() string {
	if len(s.Targets) > 1 {
		return "peers"
	}
	return "alone"
}

// Metric is a row of the table. It has at most one goal, which the table shows in its "target" column.
type Metric struct {
	Name          string
	LowerIsBetter bool
	// GoalRatio is the goal for Workaholic's value divided by the best peer's.
	GoalRatio float64 `json:"TargetRatio"`
	// GoalPeer, if set, names the peer that GoalRatio refers to instead of the best one.
	GoalPeer string `json:"TargetPeer,omitempty"`
	// GoalFloorPercent, if set, is the percentage of the floor's rate that meets the goal regardless of GoalRatio.
	GoalFloorPercent float64 `json:"TargetFloorPercent,omitempty"`
	// GoalValue is the goal for Workaholic's value.
	GoalValue float64 `json:"TargetValue"`
}

// workaholicOnly is the Targets of a scenario that uses features which the peers' fronts do not have.
var workaholicOnly = []*testbed.Target{testbed.Workaholic}

// privateOrderOffset sorts the scenarios on the private Redis after their originals.
const privateOrderOffset = 100

var registry []Scenario

func register(s Scenario) {
	registry = append(registry, s)
	slices.SortFunc(registry, func(a, b Scenario) int {
		return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.Name, b.Name))
	})
}

// registerWithPrivateVariant registers s, and a copy named "private-NAME" that runs on the private Redis.
func registerWithPrivateVariant(s Scenario) {
	register(s)

	variant := s
	variant.Name = "private-" + s.Name
	variant.Description = "`" + s.Name + "` on the private Redis"
	variant.Order += privateOrderOffset
	variant.PrivateRedis = true
	variant.Targets = testbed.DistinctSystems
	variant.Metrics = slices.Clone(s.Metrics)
	for i := range variant.Metrics {
		variant.Metrics[i].Name = "private Redis: " + s.Metrics[i].Name
	}
	register(variant)
}

// selectVariantSize is testbed.SelectSize for a scenario with a private variant, in which every job waits for an fsync.
func selectVariantSize[T any](tb *testbed.Testbed, full, private, tiny T) T {
	if tb.PrivateRedis {
		return testbed.SelectSize(tb, private, tiny)
	}
	return testbed.SelectSize(tb, full, tiny)
}

// wrapSingleValue converts one measurement to the result of Scenario.Measure.
func wrapSingleValue(value float64, err error) ([]float64, error) { return []float64{value}, err }

// Select returns the scenarios with the given names or groups, or all scenarios if names is empty.
func Select(names []string) ([]Scenario, error) {
	if len(names) == 0 {
		return registry, nil
	}
	var selected []Scenario
	for _, name := range names {
		matches := slices.DeleteFunc(slices.Clone(registry), func(s Scenario) bool { return name != s.Name && name != s.Group() })
		if len(matches) == 0 {
			return nil, fmt.Errorf("unknown scenario %q: use --list to see the names", name)
		}
		selected = append(selected, matches...)
	}
	return selected, nil
}
