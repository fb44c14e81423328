package view

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"workaholic/internal/queue"
)

func TestBuildPlotsSummarizesAndScalesBars(t *testing.T) {
	minutes := make([]queue.MinuteStats, 60)
	minutes[0] = queue.MinuteStats{Ended: 10, WaitCount: 10, Wait: 4 * time.Second}
	minutes[59] = queue.MinuteStats{Ended: 15, Failed: 5, WaitCount: 5, Wait: time.Second}
	plots := buildPlots(minutes)
	for i, expected := range []struct {
		summary, maxLabel, lastBar string
		barCount                   int
	}{
		{"30 finished", "20/min", `x="59.1" y="0.0"`, 2},
		{"5 (16.7%)", "5/min", `x="59.1" y="0.0"`, 1},
		{"3.0 s on average", "4.0 s", `x="59.1" y="75.0"`, 2},
	} {
		assert.Equal(t, expected.summary, plots[i].Summary)
		assert.Equal(t, expected.maxLabel, plots[i].MaxLabel)
		assert.Contains(t, plots[i].Bars, expected.lastBar)
		assert.Equal(t, expected.barCount, strings.Count(string(plots[i].Bars), "<rect"))
	}
}
