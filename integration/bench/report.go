package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"workaholic/integration/bench/testbed"
)

// formatTables returns a Markdown table of the rows that have peers, and one of the other rows.
func formatTables(rows []row) string {
	var tables []string
	for _, withPeers := range []bool{true, false} {
		tableRows := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.hasPeers() != withPeers })
		if len(tableRows) > 0 {
			tables = append(tables, formatTable(tableRows, withPeers))
		}
	}
	return strings.Join(tables, "\n")
}

func formatTable(rows []row, withPeers bool) string {
	targets := []*testbed.Target{testbed.Workaholic}
	if withPeers {
		targets = testbed.ListTargets(testbed.Floor)
	}
	if slices.ContainsFunc(rows, func(r row) bool { return r.hasSamples(testbed.Baseline) }) {
		targets = slices.Insert(targets, 1, testbed.Baseline)
	}

	header := []string{""}
	for _, target := range targets {
		header = append(header, target.Name)
	}
	if withPeers {
		header = append(header, "to best peer")
	}
	header = append(header, "rounds", "target")

	var table strings.Builder
	table.WriteString(formatTableLine(header))
	// All columns except the first and the last are numeric, and aligned to the right.
	table.WriteString("|---" + strings.Repeat("|--:", len(header)-2) + "|---|\n")
	for _, r := range rows {
		cells := []string{r.Name}
		for _, target := range targets {
			cell := ""
			if r.hasSamples(target) {
				cell = formatNumber(r.getMedian(target))
			}
			cells = append(cells, cell)
		}
		if withPeers {
			cells = append(cells, fmt.Sprintf("%.2f×", r.getPeerRatio()))
		}
		roundCount := len(r.Samples[testbed.Workaholic.Name])
		cells = append(cells, strconv.Itoa(roundCount), formatGoal(r))
		table.WriteString(formatTableLine(cells))
	}
	return table.String()
}

func formatTableLine(cells []string) string {
	return "| " + strings.Join(cells, " | ") + " |\n"
}

// formatGoal returns the goal of r and whether it is met, or "" if r has no goal.
func formatGoal(r row) string {
	_, goal, unit := r.getGoal()
	if goal == 0 {
		return ""
	}
	operator := "≥"
	if r.LowerIsBetter {
		operator = "≤"
	}
	if r.GoalPeer != "" {
		unit += " " + r.GoalPeer
	}
	if r.GoalFloorPercent != 0 {
		unit += fmt.Sprintf(" or %g%% of the floor", r.GoalFloorPercent)
	}
	outcome := "**missed**"
	if r.meetsGoal() {
		outcome = "met"
	}
	return fmt.Sprintf("%s %s%s: %s", operator, humanize.FtoaWithDigits(goal, 2), unit, outcome)
}

// formatNumber rounds a value below 100 to three significant digits, and any other to an integer.
func formatNumber(value float64) string {
	if math.Abs(value) < 100 {
		return fmt.Sprintf("%.3g", value)
	}
	return humanize.Comma(int64(math.Round(value)))
}
