package vision

import (
	"math"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// conv is a small convolutional net that is trained with the decoder, from
// pixels. Each of its layers halves the image's side and doubles the channels.
type conv struct {
	size, grid, width int
	layers            []convLayer
}

type convLayer struct {
	kernel *nn.Param // [3, 3, in, out]
	norm   nn.LayerNorm
}

const convLayers = 3

func convSide(size int) int { return (size + 1<<convLayers - 1) >> convLayers }

func newConv(s nn.Scope, settings experiment.Encoder) conv {
	c := conv{size: settings.Size, grid: settings.Grid, width: settings.Width}
	in := 3
	for i := range convLayers {
		layer, out := s.At("encoder.layers", i), settings.Width>>(convLayers-1-i)
		c.layers = append(c.layers, convLayer{
			kernel: layer.Param("kernel", nn.Normal(math.Sqrt(2/float64(9*in))), 3, 3, in, out),
			norm:   nn.NewLayerNorm(layer.In("norm"), out, 1e-5),
		})
		in = out
	}
	return c
}

func (c conv) Shape() encoder.Shape {
	if c.grid == 0 {
		return encoder.Shape{Pooled: c.width}
	}
	return encoder.Shape{Pooled: c.width, Cells: c.grid * c.grid, Width: c.width}
}

func (conv) Start(*nn.Device, *Rows) error { return nil }

func (c conv) Forward(p *nn.Pass, rows *nn.Node) encoder.Features {
	x := graph.Reshape(graph.ConvertDType(rows, dtypes.Float32), -1, c.size, c.size, 3)
	x = graph.SubScalar(graph.DivScalar(x, 127.5), 1)
	for _, layer := range c.layers {
		x = convolve(x, p.Value(layer.kernel), 2)
		x = nn.ReLU(layer.norm.Forward(p, x)) // [images, side/2, side/2, out]
	}
	regions := graph.Reshape(x, nn.Dims(x)[0], -1, c.width)
	features := encoder.Features{Pooled: graph.ReduceMean(regions, 1)}
	if c.grid > 0 {
		features.Grid = shrink(regions, convSide(c.size), c.grid)
	}
	return features
}

// convolve applies a kernel of [size, size, in, out] to [images, side, side, in].
// It pads evenly, as PyTorch does, where GoMLX's PadSame leans to one side.
func convolve(x, kernel *nn.Node, stride int) *nn.Node {
	pad := nn.Dims(kernel)[0] / 2
	return graph.Convolve(x, kernel).Strides(stride).PaddingPerDim([][2]int{{pad, pad}, {pad, pad}}).Done()
}
