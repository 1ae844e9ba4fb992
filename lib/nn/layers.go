package nn

import (
	"math"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/gradient"
)

// Linear maps the last axis. Its weight is [out, in], as PyTorch's files hold it.
type Linear struct {
	Weight *Param
	Bias   *Param // may be nil
}

// NewLinear returns a layer whose weight starts uniform in ±1/√in, and its bias at zero.
func NewLinear(s Scope, in, out int) Linear {
	return NewLinearFrom(s, Uniform(1/math.Sqrt(float64(in))), in, out)
}

// NewLinearFrom is [NewLinear] with another start for the weight.
func NewLinearFrom(s Scope, init Init, in, out int) Linear {
	return Linear{Weight: s.Param("weight", init, out, in), Bias: s.Param("bias", Constant(0), out)}
}

// Forward takes [..., in] to [..., out].
func (l Linear) Forward(p *Pass, x *Node) *Node {
	y := p.Apply(x, l.Weight)
	if l.Bias == nil {
		return y
	}
	return graph.Add(y, Along(y, p.Value(l.Bias)))
}

// HeadByHead takes one product for several layers. Their outputs are cut into
// heads and joined: the first head of each layer, then the second, and so on.
func HeadByHead(p *Pass, x *Node, heads int, layers ...Linear) *Node {
	weights, biases := make([]*Param, len(layers)), make([]*Node, len(layers))
	for i, l := range layers {
		if weights[i] = l.Weight; l.Bias != nil {
			biases[i] = p.Value(l.Bias)
		} else {
			biases[i] = graph.BroadcastToDims(graph.ScalarZero(p.graph, x.DType()), l.Weight.dims[0])
		}
	}
	y := p.applyMatrix(x, func(p *Pass) *Node {
		values := make([]*Node, len(weights))
		for i, weight := range weights {
			values[i] = p.Value(weight)
		}
		return graph.Reshape(interleave(values, heads), -1, Dims(values[0])[1])
	})
	return graph.Add(y, Along(y, graph.Reshape(interleave(biases, heads), -1)))
}

// interleave returns a row for each head, which holds that head's share of each node in turn.
func interleave(nodes []*Node, heads int) *Node {
	cut := make([]*Node, len(nodes))
	for i, x := range nodes {
		cut[i] = graph.Reshape(x, heads, -1)
	}
	return graph.Concatenate(cut, 1)
}

// Along lines v up with the last axes of x, so that the two broadcast.
func Along(x, v *Node) *Node { return graph.ExpandLeftToRank(v, x.Rank()) }

// LayerNorm standardises the last axis, then scales and shifts it.
type LayerNorm struct {
	weight, bias *Param
	epsilon      float64
}

// NewLayerNorm returns a layer that adds epsilon to the variance.
func NewLayerNorm(s Scope, width int, epsilon float64) LayerNorm {
	return LayerNorm{s.Param("weight", Constant(1), width), s.Param("bias", Constant(0), width), epsilon}
}

// Forward keeps the shape of x.
func (l LayerNorm) Forward(p *Pass, x *Node) *Node {
	centred := graph.Sub(x, graph.ReduceAndKeep(x, graph.ReduceMean, -1))
	variance := graph.ReduceAndKeep(graph.Square(centred), graph.ReduceMean, -1)
	scale := graph.Reciprocal(graph.Sqrt(graph.AddScalar(variance, l.epsilon))) // Rsqrt has no gradient
	return graph.Add(graph.Mul(graph.Mul(centred, scale), Along(x, p.Value(l.weight))), Along(x, p.Value(l.bias)))
}

// Embed looks up integer ids of any shape in a table of [count, width].
func Embed(p *Pass, table *Param, ids *Node) *Node {
	if p.onGPU && p.noise != nil {
		return gradient.Lookup(p.Value(table), ids)
	}
	return graph.Gather(p.Value(table), graph.InsertAxes(ids, -1))
}

// ReLU is max(x, 0).
func ReLU(x *Node) *Node {
	zeros := graph.ZerosLike(x)
	return graph.Where(graph.LessOrEqual(x, zeros), zeros, x) // so written that NaN stays NaN
}

// GELU is x times the normal distribution function of x.
func GELU(x *Node) *Node {
	return graph.Mul(graph.MulScalar(x, 0.5), graph.OnePlus(graph.Erf(graph.DivScalar(x, math.Sqrt2))))
}
