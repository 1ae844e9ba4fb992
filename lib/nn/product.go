package nn

import (
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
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

// Multiply is [Pass.Apply] for a parameter that is already [in, out], of which a
// predictor then needs no copy in float32.
func (p *Pass) Multiply(x *Node, weight *Param) *Node {
	if p.precision == Float32 {
		return p.multiply(x, p.Value(weight), 0)
	}
	return p.multiply(x, p.Fixed(func(p *Pass) *Node { return p.narrow(p.Value(weight)) }), 0)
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
