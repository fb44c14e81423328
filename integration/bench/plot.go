package main

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"math"
	"os"
	"slices"
	"strings"
)

// The plot's layout, in pixels.
const (
	plotWidth    = 860
	titleY       = 24
	plotTop      = 44
	bottomMargin = 28
	axisLeft     = 300
	axisRight    = 630
	axisLabelY   = 16 // from the bottom of the last row
	labelGap     = 12 // between the axis and a row's labels
	rowHeight    = 22
	rowLabelY    = 15 // from the top of a row
	barHeight    = 12
	markerHeight = 18
)

// plotStyle gives the plot its own background, because a page's theme may differ from the system's.
const plotStyle = `<style>
text{font:12px system-ui,sans-serif;fill:#1f2328}.back{fill:#fff}.grid{stroke:#d1d9e0}.target{stroke:#1f2328;stroke-width:2}
.met{fill:#2f81d6}.missed{fill:#d9770b}
@media(prefers-color-scheme:dark){text{fill:#e6edf3}.back{fill:#0d1117}.grid{stroke:#3d444d}.target{stroke:#e6edf3}}
</style>`

// labelCleaner removes Markdown and units from a metric's name.
var labelCleaner = strings.NewReplacer("`", "", " (ms)", "")

// plot is an SVG document whose x axis is logarithmic, from 2^minExponent to 2^maxExponent.
type plot struct {
	svg                      bytes.Buffer
	minExponent, maxExponent float64
}

// getImprovement returns the ratio to the goal's peer and the goal, inverted if necessary so that higher is better.
func (r row) getImprovement() (factor, goal float64) {
	if r.LowerIsBetter {
		return 1 / r.getGoalPeerRatio(), 1 / r.GoalRatio
	}
	return r.getGoalPeerRatio(), r.GoalRatio
}

// writePlot writes an SVG file with a bar, starting at 1×, for each row whose goal is a ratio.
func writePlot(path string, rows []row) error {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.GoalRatio == 0 || r.getPeerRatio() == 0 })
	if len(rows) == 0 {
		return errors.New("there is nothing to plot: run a scenario that has peers")
	}
	p := &plot{minExponent: 0, maxExponent: 1}
	for _, r := range rows {
		factor, goal := r.getImprovement()
		p.minExponent = min(p.minExponent, math.Floor(math.Log2(factor)))
		p.maxExponent = max(p.maxExponent, math.Ceil(math.Log2(max(factor, goal))))
	}
	bottom := plotTop + len(rows)*rowHeight

	p.writeLine(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">`, plotWidth, bottom+bottomMargin)
	p.writeLine(`<title>Workaholic against the best peer</title>%s<rect class="back" width="100%%" height="100%%" rx="6"/>`, plotStyle)
	p.drawText(plotWidth/2, titleY, "middle", "How many times better than the best peer. The tick is the target.")
	p.drawGrid(bottom)
	for i, r := range rows {
		p.drawRow(r, plotTop+i*rowHeight)
	}
	p.writeLine(`</svg>`)
	return os.WriteFile(path, p.svg.Bytes(), 0o644)
}

// getX returns the x coordinate of factor.
func (p *plot) getX(factor float64) float64 {
	fraction := (math.Log2(factor) - p.minExponent) / (p.maxExponent - p.minExponent)
	return axisLeft + fraction*(axisRight-axisLeft)
}

// drawGrid draws a labeled vertical line at each power of two.
func (p *plot) drawGrid(bottom int) {
	for exponent := p.minExponent; exponent <= p.maxExponent; exponent++ {
		factor := math.Exp2(exponent)
		p.writeLine(`<path class="grid" d="M%.1f %dV%d"/>`, p.getX(factor), plotTop, bottom)
		p.drawText(p.getX(factor), bottom+axisLabelY, "middle", fmt.Sprintf("%g×", factor))
	}
}

func (p *plot) drawRow(r row, top int) {
	factor, goal := r.getImprovement()
	class := "met"
	valueLabel := fmt.Sprintf("%.2f×", factor)
	if r.GoalPeer != "" {
		valueLabel += " " + r.GoalPeer
	}
	if !r.meetsGoal() {
		class = "missed"
		valueLabel += fmt.Sprintf(" (missed %.3g×)", goal)
	}
	barLeft := min(p.getX(1), p.getX(factor))
	barWidth := math.Abs(p.getX(factor) - p.getX(1))
	p.drawText(axisLeft-labelGap, top+rowLabelY, "end", labelCleaner.Replace(r.Name))
	p.writeLine(`<rect class="%s" x="%.1f" y="%d" width="%.1f" height="%d"/>`, class, barLeft, top+(rowHeight-barHeight)/2, barWidth, barHeight)
	p.writeLine(`<path class="target" d="M%.1f %dv%d"/>`, p.getX(goal), top+(rowHeight-markerHeight)/2, markerHeight)
	p.drawText(axisRight+labelGap, top+rowLabelY, "start", valueLabel)
}

func (p *plot) drawText(x float64, y int, anchor, text string) {
	p.writeLine(`<text x="%.1f" y="%d" text-anchor="%s">%s</text>`, x, y, anchor, html.EscapeString(text))
}

func (p *plot) writeLine(format string, args ...any) { fmt.Fprintf(&p.svg, format+"\n", args...) }
