package vision

import (
	"math"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/nn"
)

// statisticsSample is how many training images fix the mean and deviation.
const statisticsSample = 10_000

// A frozenTail has nothing to train: its rows are the features, side by side.
type frozenTail struct {
	shape        encoder.Shape
	pooled, grid *scaler // nil where features are left as they are
}

// NewFrozenTail returns the tail for rows that already hold features of the
// given shape, such as precomputed ones. With standardize, each channel is
// centred and scaled by its statistics over the training images.
func NewFrozenTail(scope nn.Scope, shape encoder.Shape, standardize bool) Tail {
	tail := frozenTail{shape: shape}
	if standardize {
		tail.pooled = newScaler(scope.In("encoder.pooled"), shape.Pooled)
		if shape.Cells > 0 {
			tail.grid = newScaler(scope.In("encoder.grid"), shape.Width)
		}
	}
	return tail
}

func (t frozenTail) Shape() encoder.Shape { return t.shape }

func (t frozenTail) Start(_ *nn.Device, training *Rows) error {
	if t.pooled == nil {
		return nil
	}
	pooled, grid := newMoments(t.shape.Pooled), newMoments(t.shape.Width)
	for i := 0; i < training.Len(); i += 1 + training.Len()/statisticsSample {
		row, err := training.Floats(i)
		if err != nil {
			return err
		}
		pooled.add(row[:t.shape.Pooled])
		for cell := range t.shape.Cells {
			grid.add(row[t.shape.Pooled+cell*t.shape.Width:][:t.shape.Width])
		}
	}
	t.pooled.fit(pooled)
	if t.grid != nil {
		t.grid.fit(grid)
	}
	return nil
}

func (t frozenTail) Forward(p *nn.Pass, rows *nn.Node) encoder.Features {
	rows = graph.ConvertDType(rows, dtypes.Float32)
	features := encoder.Features{Pooled: t.pooled.forward(p, graph.SliceAxis(rows, 1, graph.AxisRangeFromStart(t.shape.Pooled)))}
	if t.shape.Cells > 0 {
		cells := graph.SliceAxis(rows, 1, graph.AxisRangeToEnd(t.shape.Pooled))
		features.Grid = t.grid.forward(p, graph.Reshape(cells, -1, t.shape.Cells, t.shape.Width))
	}
	return features
}

type scaler struct{ mean, deviation *nn.Param }

func newScaler(s nn.Scope, width int) *scaler {
	return &scaler{s.Frozen().Param("mean", nn.Constant(0), width), s.Frozen().Param("deviation", nn.Constant(1), width)}
}

func (s *scaler) fit(m *moments) {
	means, deviations := make([]float32, len(m.sum)), make([]float32, len(m.sum))
	for i := range means {
		mean := m.sum[i] / m.count
		means[i], deviations[i] = float32(mean), 1
		// A channel that never varied in training must not blow up when it does.
		if variance := m.squares[i]/m.count - mean*mean; variance > 1e-10 {
			deviations[i] = float32(math.Sqrt(variance))
		}
	}
	s.mean.Set(means)
	s.deviation.Set(deviations)
}

func (s *scaler) forward(p *nn.Pass, x *nn.Node) *nn.Node {
	if s == nil {
		return x
	}
	return graph.Div(graph.Sub(x, nn.Along(x, p.Value(s.mean))), nn.Along(x, p.Value(s.deviation)))
}

type moments struct {
	count        float64
	sum, squares []float64
}

func newMoments(width int) *moments {
	return &moments{sum: make([]float64, width), squares: make([]float64, width)}
}

func (m *moments) add(values []float32) {
	m.count++
	for i, value := range values {
		m.sum[i] += float64(value)
		m.squares[i] += float64(value) * float64(value)
	}
}
