package main

import (
	"slices"

	"workaholic/integration/bench/scenario"
	"workaholic/integration/bench/testbed"
)

// row holds the measurements of one metric.
type row struct {
	scenario.Metric
	// Samples maps the name of a testbed.Target to its value in each round.
	Samples map[string][]float64
}

func (r row) hasSamples(target *testbed.Target) bool { return len(r.Samples[target.Name]) > 0 }

func (r row) hasPeers() bool { return slices.ContainsFunc(testbed.Peers, r.hasSamples) }

// getMedian returns the median of target's samples, or 0 if it has none.
func (r row) getMedian(target *testbed.Target) float64 {
	if !r.hasSamples(target) {
		return 0
	}
	return scenario.Median(r.Samples[target.Name])
}

// getPeerRatio returns Workaholic's median divided by the best peer's, or 0 if no peer was measured.
func (r row) getPeerRatio() float64 {
	var peerMedians []float64
	for _, peer := range testbed.Peers {
		if r.hasSamples(peer) {
			peerMedians = append(peerMedians, r.getMedian(peer))
		}
	}
	if len(peerMedians) == 0 {
		return 0
	}
	best := slices.Max(peerMedians)
	if r.LowerIsBetter {
		best = slices.Min(peerMedians)
	}
	return r.getMedian(testbed.Workaholic) / best
}

// getGoalPeerRatio is getPeerRatio for the peer that the goal refers to.
func (r row) getGoalPeerRatio() float64 {
	if samples := r.Samples[r.GoalPeer]; len(samples) > 0 {
		return r.getMedian(testbed.Workaholic) / scenario.Median(samples)
	}
	return r.getPeerRatio()
}

// reachesFloorGoal reports whether the metric has a GoalFloorPercent, and Workaholic reaches it.
func (r row) reachesFloorGoal() bool {
	return r.GoalFloorPercent != 0 && r.hasSamples(testbed.Floor) &&
		100*r.getMedian(testbed.Workaholic) >= r.GoalFloorPercent*r.getMedian(testbed.Floor)
}

// getGoal returns the value that the metric's goal applies to, the goal, and their unit.
// The goal is 0 if the metric has none, or if it is a ratio and no peer was measured.
func (r row) getGoal() (actual, goal float64, unit string) {
	if r.GoalValue != 0 {
		return r.getMedian(testbed.Workaholic), r.GoalValue, ""
	}
	ratio := r.getGoalPeerRatio()
	if ratio == 0 {
		return 0, 0, ""
	}
	return ratio, r.GoalRatio, "×"
}

func (r row) meetsGoal() bool {
	actual, goal, _ := r.getGoal()
	if r.LowerIsBetter {
		return actual <= goal
	}
	return actual >= goal || r.reachesFloorGoal()
}
