package view

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"workaholic/internal/worklist"
)

func countCrossings(graph *layeredGraph) (count int) {
	for _, layer := range graph.layers {
		for index, upper := range layer {
			for _, lower := range layer[index+1:] {
				for _, upperEnd := range upper.successors {
					for _, lowerEnd := range lower.successors {
						if upperEnd.y > lowerEnd.y {
							count++
						}
					}
				}
			}
		}
	}
	return count
}

func TestGraphLayoutAvoidsCrossings(t *testing.T) {
	for name, dependencies := range map[string][][]int{
		"chains in reverse order": {{}, {}, {}, {2}, {1}, {0}},
		"interleaved joins":       {{}, {}, {}, {}, {0, 2}, {1, 3}},
		"diamond with a bypass":   {{}, {0}, {0}, {1, 2}, {0, 3}},
		"interleaved subtrees":    {{}, {0}, {0}, {1}, {2}, {1}, {2}},
	} {
		assert.Zero(t, countCrossings(layOutGraph(dependencies)), name)
	}
}

func TestTallGraphShowsItsRootAtTheTop(t *testing.T) {
	dependencies := append([][]int{{}}, slices.Repeat([][]int{{0}}, worklist.MaxSteps-1)...)
	assert.InDelta(t, graphPadding+nodeHeight/2, layOutGraph(dependencies).nodes[0].y, 1)
}

func TestGraphLayoutKeepsEdgesAndSeparatesVertices(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dependencies := make([][]int, rapid.IntRange(1, worklist.MaxSteps).Draw(t, "node count"))
		for index := 1; index < len(dependencies); index++ {
			dependencies[index] = rapid.SliceOfNDistinct(rapid.IntRange(0, index-1), 0, min(index, 4), rapid.ID).Draw(t, "dependencies")
		}
		graph := layOutGraph(dependencies)
		for index, node := range graph.nodes {
			require.Len(t, node.predecessors, len(dependencies[index]))
			for position, source := range node.predecessors {
				require.Equal(t, node.layer-1, source.layer)
				for source.height == 0 {
					source = source.predecessors[0]
				}
				require.Same(t, graph.nodes[dependencies[index][position]], source)
			}
		}
		for _, layer := range graph.layers {
			bottom := 0.0
			for _, v := range layer {
				require.Greater(t, v.y-v.height/2, bottom+vertexGap-1)
				bottom = v.y + v.height/2
			}
			require.Less(t, bottom, float64(graph.height))
		}
	})
}
