package view

import (
	"cmp"
	"slices"
)

// Dimensions of a graph, in pixels.
const (
	nodeWidth      = 184
	nodeHeight     = 60
	layerGap       = 56 // horizontal
	vertexGap      = 12 // vertical
	graphPadding   = 16
	sweepPairCount = 2

	maxCenteredHeight = 480
)

// vertex is a node of a layered graph, or a waypoint: the point at which a node's longer edges cross a layer.
type vertex struct {
	layer                    int
	y, height                float64 // y is the center; a waypoint's height is 0
	predecessors, successors []*vertex
	waypoints                []*vertex // of a node: one for each following layer that its edges cross
	targetY                  float64   // during a sweep
}

// layeredGraph is a drawing of a directed acyclic graph, in which every edge runs from left to right.
type layeredGraph struct {
	nodes         []*vertex
	layers        [][]*vertex
	width, height int
}

// layOutGraph positions one node for each element of dependencies, which lists the indexes of earlier nodes.
// A node's layer is its dependency depth. The barycenter heuristic reduces edge crossings.
func layOutGraph(dependencies [][]int) *layeredGraph {
	graph := &layeredGraph{}
	for _, indexes := range dependencies {
		layer := 0
		for _, index := range indexes {
			layer = max(layer, graph.nodes[index].layer+1)
		}
		node := graph.addVertex(layer, nodeHeight)
		for _, index := range indexes {
			connectVertices(graph.extendEdges(graph.nodes[index], layer-1), node)
		}
		graph.nodes = append(graph.nodes, node)
	}
	graph.sweepForward()
	for range sweepPairCount {
		for _, layer := range slices.Backward(graph.layers) {
			alignLayer(layer, func(v *vertex) []*vertex { return v.successors })
		}
		graph.sweepForward()
	}
	graph.fitBounds()
	if graph.height > maxCenteredHeight { // centered first steps would be outside the viewport
		for _, layer := range graph.layers {
			moveVertices(layer, layer[0].height/2-layer[0].y)
		}
		graph.fitBounds()
	}
	return graph
}

func (g *layeredGraph) addVertex(layer int, height float64) *vertex {
	if layer == len(g.layers) {
		g.layers = append(g.layers, nil)
	}
	added := &vertex{layer: layer, height: height}
	g.layers[layer] = append(g.layers[layer], added)
	return added
}

func connectVertices(from, to *vertex) {
	from.successors = append(from.successors, to)
	to.predecessors = append(to.predecessors, from)
}

// extendEdges returns the vertex at which node's edges leave layer, and adds the waypoints up to it.
// All edges of a node share its waypoints, so a layer never has more vertices than the graph has nodes.
func (g *layeredGraph) extendEdges(node *vertex, layer int) *vertex {
	last := node
	for index := range layer - node.layer {
		if index == len(node.waypoints) {
			node.waypoints = append(node.waypoints, g.addVertex(last.layer+1, 0))
			connectVertices(last, node.waypoints[index])
		}
		last = node.waypoints[index]
	}
	return last
}

func (g *layeredGraph) sweepForward() {
	for _, layer := range g.layers {
		alignLayer(layer, func(v *vertex) []*vertex { return v.predecessors })
	}
}

// alignLayer sorts the vertices of layer by the mean y of their neighbors, and moves each towards that mean.
func alignLayer(layer []*vertex, getNeighbors func(*vertex) []*vertex) {
	for _, v := range layer {
		v.targetY = v.y
		if neighbors := getNeighbors(v); len(neighbors) > 0 {
			sum := 0.0
			for _, neighbor := range neighbors {
				sum += neighbor.y
			}
			v.targetY = sum / float64(len(neighbors))
		}
	}
	slices.SortStableFunc(layer, func(a, b *vertex) int { return cmp.Compare(a.targetY, b.targetY) })
	separateVertices(layer)
}

// separateVertices sets each y as close to targetY as the order of layer and vertexGap allow, by least squares.
// It stacks the vertices, then shifts blocks of them, merging two blocks whenever they would overlap.
func separateVertices(layer []*vertex) {
	type block struct {
		start, end int
		shiftSum   float64
	}
	getShift := func(b block) float64 { return b.shiftSum / float64(b.end-b.start) }
	var blocks []block
	top := 0.0
	for index, v := range layer {
		v.y = top + v.height/2
		top += v.height + vertexGap
		current := block{index, index + 1, v.targetY - v.y}
		for len(blocks) > 0 && getShift(blocks[len(blocks)-1]) > getShift(current) {
			previous := blocks[len(blocks)-1]
			blocks = blocks[:len(blocks)-1]
			current.start, current.shiftSum = previous.start, previous.shiftSum+current.shiftSum
		}
		blocks = append(blocks, current)
	}
	for _, b := range blocks {
		moveVertices(layer[b.start:b.end], getShift(b))
	}
}

func moveVertices(vertices []*vertex, offsetY float64) {
	for _, v := range vertices {
		v.y += offsetY
	}
}

// fitBounds moves the topmost vertex to graphPadding, and sets the graph's width and height.
func (g *layeredGraph) fitBounds() {
	vertices := slices.Concat(g.layers...)
	top, bottom := vertices[0].y, vertices[0].y
	for _, v := range vertices {
		top, bottom = min(top, v.y-v.height/2), max(bottom, v.y+v.height/2)
	}
	moveVertices(vertices, graphPadding-top)
	g.width = len(g.layers)*(nodeWidth+layerGap) - layerGap + 2*graphPadding
	g.height = int(bottom-top) + 2*graphPadding
}

func (v *vertex) getLeft() int { return graphPadding + v.layer*(nodeWidth+layerGap) }
