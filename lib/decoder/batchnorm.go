package decoder

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/nn"
)

// batchMomentum is the weight of each batch in the running statistics, as in the VOC baseline.
const batchMomentum = 0.01

// batchNorm standardises [images, width] over the batch in training, and by
// running statistics otherwise, with PyTorch's conventions.
type batchNorm struct{ weight, bias, mean, variance *nn.Param }

func newBatchNorm(s nn.Scope, width int) batchNorm {
	return batchNorm{
		weight: s.Param("weight", nn.Constant(1), width), bias: s.Param("bias", nn.Constant(0), width),
		mean: s.Frozen().Param("mean", nn.Constant(0), width), variance: s.Frozen().Param("variance", nn.Constant(1), width),
	}
}

func (b batchNorm) forward(p *nn.Pass, x *nn.Node) *nn.Node {
	mean, variance := p.Value(b.mean), p.Value(b.variance)
	// A batch of one image has no spread, and would be flattened to zero.
	if images := float64(nn.Dims(x)[0]); p.Training() && images > 1 {
		track := func(running *nn.Param, fresh *nn.Node) {
			p.Update(running, graph.Add(graph.MulScalar(p.Value(running), 1-batchMomentum), graph.MulScalar(fresh, batchMomentum)))
		}
		mean = graph.ReduceMean(x, 0)
		variance = graph.ReduceMean(graph.Square(graph.Sub(x, nn.Along(x, mean))), 0)
		track(b.mean, mean)
		track(b.variance, graph.MulScalar(variance, images/(images-1)))
	}
	scale := graph.Div(p.Value(b.weight), graph.Sqrt(graph.AddScalar(variance, normEpsilon)))
	return graph.Add(graph.Mul(graph.Sub(x, nn.Along(x, mean)), nn.Along(x, scale)), nn.Along(x, p.Value(b.bias)))
}
