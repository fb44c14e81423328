package view

import (
	"fmt"
	"html"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"workaholic/internal/queue"
)

// Bar heights, in units of the SVG viewBox. A bar is one unit wide.
const (
	plotHeight   = 100
	minBarHeight = 3 // keeps the smallest non-zero value visible
)

// plot is a bar chart with one bar for each minute.
type plot struct {
	Title, Class string
	Summary      string
	MaxLabel     string // the value at the top grid line; "" if all values are 0
	Bars         template.HTML
}

func countFinished(minute queue.MinuteStats) int64 { return minute.Ended + minute.Failed }

func buildPlots(minutes []queue.MinuteStats) []plot {
	var finishedCount, failedCount, waitCount int64
	var totalWait float64
	for _, minute := range minutes {
		finishedCount += countFinished(minute)
		failedCount += minute.Failed
		waitCount += minute.WaitCount
		totalWait += float64(minute.Wait) * float64(minute.WaitCount)
	}
	failurePercent := 100 * float64(failedCount) / float64(max(finishedCount, 1))
	meanWait := totalWait / float64(max(waitCount, 1))
	formatRate := func(count int64) string { return humanize.Comma(count) + "/min" }
	formatWait := func(nanoseconds int64) string { return formatDuration(time.Duration(nanoseconds)) }

	throughput := plot{Title: "Throughput", Class: "assigned", Summary: humanize.Comma(finishedCount) + " finished"}
	throughput.drawBars(minutes, countFinished, formatRate)

	failureSummary := fmt.Sprintf("%s (%.1f%%)", humanize.Comma(failedCount), failurePercent)
	failures := plot{Title: "Failures", Class: "error", Summary: failureSummary}
	failures.drawBars(minutes, func(minute queue.MinuteStats) int64 { return minute.Failed }, formatRate)

	waits := plot{Title: "Waiting time", Class: "queue", Summary: formatWait(int64(meanWait)) + " on average"}
	waits.drawBars(minutes, func(minute queue.MinuteStats) int64 { return int64(minute.Wait) }, formatWait)

	return []plot{throughput, failures, waits}
}

// drawBars sets Bars and MaxLabel from the value of each minute.
func (p *plot) drawBars(minutes []queue.MinuteStats, getValue func(queue.MinuteStats) int64, formatValue func(int64) string) {
	values := make([]int64, len(minutes))
	for i, minute := range minutes {
		values[i] = getValue(minute)
	}
	maxValue := slices.Max(values)
	if maxValue > 0 {
		p.MaxLabel = formatValue(maxValue)
	}
	var bars strings.Builder
	for i, value := range values {
		if value <= 0 {
			continue
		}
		height := max(plotHeight*float64(value)/float64(maxValue), minBarHeight)
		fmt.Fprintf(&bars, `<rect x="%d.1" y="%.1f" width="0.8" height="%.1f"><title>%s UTC: %s</title></rect>`,
			i, plotHeight-height, height, minutes[i].Start.Time().Format("15:04"), html.EscapeString(formatValue(value)))
	}
	p.Bars = template.HTML(bars.String())
}
