package nn

import (
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/gradient"
)

// Project multiplies [..., in] by a weight of [out, in], as one flat product in
// the device's precision.
func (p *Pass) Project(x, weight *Node) *Node { return p.multiply(x, p.narrow(weight), 1) }

// Apply is [Pass.Project] for a parameter whose first axis is out, and whose
// others are in. A predictor keeps a transposed copy, since XLA's CPU kernels
// would make one in each call, at more than the cost of a hundred rows.
func (p *Pass) Apply(x *Node, weight *Param) *Node {
	return p.applyMatrix(x, func(p *Pass) *Node { return graph.Reshape(p.Value(weight), weight.dims[0], -1) })
}

// Operand returns x as a product takes it, in the device's precision.
func (p *Pass) Operand(x *Node) *Node { return p.narrow(x) }

// Multiply multiplies [..., in] by an operand of [in, out] that is not trained, which is how XLA's CPU kernels
// read it without a copy. They would make one for the gradient of x, unless the weight is on the left there.
func (p *Pass) Multiply(x, weight *Node) *Node {
	if !p.onCPU {
		return p.multiply(x, weight, 0)
	}
	var c gradient.Custom
	rows := c.Operand(graph.Reshape(x, -1, Dims(weight)[0]), func(upstream *Node) *Node {
		turned := withZeros(graph.Transpose(p.narrow(upstream), 0, 1), 1) // the zeros keep XLA from folding the transposes away
		return graph.Transpose(graph.SliceAxis(dot(weight, turned).General([]int{1}, nil, []int{0}, nil), 1, graph.AxisRangeFromStart(Dims(upstream)[0])), 0, 1)
	})
	y := c.Result(p.multiply(rows, weight, 0))
	return graph.Reshape(y, append(slices.Clone(Dims(x)[:x.Rank()-1]), Dims(weight)[1])...)
}

// applyMatrix is [Pass.Apply] for a matrix that is made of parameters alone.
func (p *Pass) applyMatrix(x *Node, matrix func(*Pass) *Node) *Node {
	if p.precomputed == nil {
		return p.Project(x, matrix(p))
	}
	return p.multiply(x, p.Fixed(func(p *Pass) *Node { return p.narrow(graph.Transpose(matrix(p), 0, 1)) }), 0)
}

func (p *Pass) multiply(x, weight *Node, inAxis int) *Node {
	lead, in := Dims(x)[:x.Rank()-1], Dims(x)[x.Rank()-1]
	x = p.narrow(graph.Reshape(x, -1, in))
	var y *Node
	if p.onCPU && p.precision == Float32 && inAxis == 1 && in%crowded == 0 {
		y = staggered(x, weight)
	} else {
		y = dot(x, weight).General([]int{1}, nil, []int{inAxis}, nil)
	}
	return graph.Reshape(y, append(slices.Clone(lead), Dims(y)[1])...)
}

// narrow makes x an operand of a product.
func (p *Pass) narrow(x *Node) *Node {
	if p.precision == BFloat16 && x.DType() == dtypes.Float32 {
		return graph.ConvertDType(x, dtypes.BFloat16)
	}
	return x
}

// dot starts a product, which for bfloat16 operands sums in float32.
func dot(left, right *Node) *graph.DotBuilder {
	builder := graph.Dot(left, right)
	if left.DType() != dtypes.BFloat16 {
		return builder
	}
	// XLA sums in the output's type. Were GoMLX told so, it would add a pass over one operand.
	return builder.WithAccumulatorDType(dtypes.BFloat16).WithOutputDType(dtypes.Float32)
}
