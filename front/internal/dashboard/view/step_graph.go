package view

import (
	"fmt"
	"slices"
	"strings"

	"workaholic/internal/ticket"
	"workaholic/internal/worklist"
)

// StepGraph is the drawing of a workflow run's steps.
type StepGraph struct {
	Width, Height int
	Steps         []stepNode
	IsStarted     bool // if false, Steps are those of the task's definition and have no tickets
}

// stepNode is one step of a StepGraph.
type stepNode struct {
	ticket.Step
	Label               statusLabel
	X, Y, Width, Height int
	IncomingPath        string // SVG path data: the last segment of each edge from a dependency
	OutgoingPath        string // SVG path data: the line that the edges to later layers share
}

// NewRunGraph returns the graph of a started run, or nil if steps is empty.
func NewRunGraph(steps []ticket.Step) *StepGraph { return newStepGraph(steps, true) }

// NewDefinitionGraph returns the graph of a run that has not started, or nil if definitions is empty.
func NewDefinitionGraph(definitions []worklist.Step) *StepGraph {
	steps := make([]ticket.Step, len(definitions))
	for index, definition := range definitions {
		steps[index] = ticket.Step{Name: definition.Name, DependsOn: definition.DependsOn, RunIf: definition.RunIf}
	}
	return newStepGraph(steps, false)
}

func newStepGraph(steps []ticket.Step, isStarted bool) *StepGraph {
	if len(steps) == 0 {
		return nil
	}
	drawing := layOutGraph(resolveDependencyIndexes(steps))
	graph := &StepGraph{Width: drawing.width, Height: drawing.height, IsStarted: isStarted}
	for index, node := range drawing.nodes {
		step := steps[index]
		label := statusLabel{"idle", "Not started"}
		if isStarted {
			label = getStatusLabel(&ticket.Record{Status: step.Status, Reason: step.Reason})
		}
		graph.Steps = append(graph.Steps, stepNode{
			Step: step, Label: label,
			X: node.getLeft(), Y: int(node.y) - nodeHeight/2, Width: nodeWidth, Height: nodeHeight,
			IncomingPath: formatIncomingPath(node), OutgoingPath: formatOutgoingPath(node),
		})
	}
	return graph
}

// resolveDependencyIndexes returns, for each step, the indexes of the earlier steps that its DependsOn names.
func resolveDependencyIndexes(steps []ticket.Step) [][]int {
	dependencies, indexByName := make([][]int, len(steps)), map[string]int{}
	for index, step := range steps {
		for _, name := range step.DependsOn {
			dependencies[index] = append(dependencies[index], indexByName[name])
		}
		slices.Sort(dependencies[index]) // the layout must not change when the run starts
		indexByName[step.Name] = index
	}
	return dependencies
}

func formatIncomingPath(node *vertex) string {
	var path strings.Builder
	for _, predecessor := range node.predecessors {
		writePathStart(&path, predecessor)
		writeCurve(&path, predecessor, node)
	}
	return path.String()
}

func formatOutgoingPath(node *vertex) string {
	if len(node.waypoints) == 0 {
		return ""
	}
	var path strings.Builder
	writePathStart(&path, node)
	previous := node
	for _, waypoint := range node.waypoints {
		writeCurve(&path, previous, waypoint)
		fmt.Fprintf(&path, "h%d", nodeWidth)
		previous = waypoint
	}
	return path.String()
}

func writePathStart(path *strings.Builder, from *vertex) {
	fmt.Fprintf(path, "M%d %d", from.getLeft()+nodeWidth, int(from.y))
}

// writeCurve appends the curve across the gap between the layers of from and to.
func writeCurve(path *strings.Builder, from, to *vertex) {
	fmt.Fprintf(path, "c%[1]d 0 %[1]d %[2]d %[3]d %[2]d", layerGap/2, int(to.y)-int(from.y), layerGap)
}

// FormatSummary returns the number of steps with each status, such as "3 ended, 1 running".
func (g StepGraph) FormatSummary() string {
	var labels, parts []string
	counts := map[string]int{}
	for _, step := range g.Steps {
		if counts[step.Label.Text]++; counts[step.Label.Text] == 1 {
			labels = append(labels, step.Label.Text)
		}
	}
	for _, label := range labels {
		parts = append(parts, fmt.Sprintf("%d %s", counts[label], strings.ToLower(label)))
	}
	return strings.Join(parts, ", ")
}

// IsFailed reports whether the step failed, as opposed to being skipped or cancelled.
func (n stepNode) IsFailed() bool { return n.Label.Class == string(ticket.Errored) }

// FormatCondition returns the step's runIf, or "" for the default.
func (n stepNode) FormatCondition() string {
	switch n.RunIf {
	case ticket.RunIfFailure:
		return "on failure"
	case ticket.RunIfAlways:
		return "always"
	default:
		return ""
	}
}

// FormatTooltip returns the step's full name and its first dependencies.
func (n stepNode) FormatTooltip() string {
	const maxNames = 10
	if len(n.DependsOn) == 0 {
		return n.Name
	}
	tooltip := n.Name + "\nDepends on " + strings.Join(n.DependsOn[:min(len(n.DependsOn), maxNames)], ", ")
	if len(n.DependsOn) > maxNames {
		tooltip += fmt.Sprintf(" and %d more", len(n.DependsOn)-maxNames)
	}
	return tooltip
}
