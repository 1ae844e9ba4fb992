package encoder

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/nn"
)

// Features are what a decoder is told about a batch of images.
type Features struct {
	Pooled *nn.Node // [images, Shape.Pooled]
	Grid   *nn.Node // [images, Shape.Cells, Shape.Width], row by row; nil if there are no cells
}

// A Shape gives the dimensions of [Features].
type Shape struct {
	Pooled int `json:"pooled"`
	Cells  int `json:"cells"`
	Width  int `json:"width"`
}

// Size counts the values of one image's features.
func (s Shape) Size() int { return s.Pooled + s.Cells*s.Width }

// Split takes rows of [images, Size], each the pooled vector and then the cells, to features.
func (s Shape) Split(rows *nn.Node) Features {
	features := Features{Pooled: graph.SliceAxis(rows, 1, graph.AxisRangeFromStart(s.Pooled))}
	if s.Cells > 0 {
		features.Grid = graph.Reshape(graph.SliceAxis(rows, 1, graph.AxisRangeToEnd(s.Pooled)), -1, s.Cells, s.Width)
	}
	return features
}
