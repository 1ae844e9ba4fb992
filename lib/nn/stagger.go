package nn

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/gradient"
)

// XLA's CPU kernels read both operands of a product down their columns. Where
// a row's length is a multiple of crowded, a column falls in the same few sets
// of the processor's cache, and the reading takes a sixth of a training step.
const crowded = 256

// staggered multiplies [rows, in] by a weight of [out, in], with operands that
// are laid out for the cache. The gradients' products read along the rows, and
// would only be slowed by that, so they take the operands as they were given.
func staggered(x, weight *Node) *Node {
	var r gradient.Custom
	left := r.Operand(x, func(upstream *Node) *Node { return dot(upstream, weight).General([]int{1}, nil, []int{0}, nil) })
	right := r.Operand(weight, func(upstream *Node) *Node { return dot(upstream, x).General([]int{0}, nil, []int{0}, nil) })

	rows := Dims(x)[0]
	if rows > 64 {
		return r.Result(dot(withZeros(left, 4), withZeros(right, 4)).General([]int{1}, nil, []int{1}, nil))
	}
	// For so few rows, a copy of the weight costs more than the product. On the left
	// it needs none, and the zeros keep XLA from folding the transposes away.
	y := dot(right, withZeros(graph.Transpose(left, 0, 1), 1)).General([]int{1}, nil, []int{0}, nil)
	return r.Result(graph.Transpose(graph.SliceAxis(y, 1, graph.AxisRangeFromStart(rows)), 0, 1))
}

// withZeros adds columns of zeros to a matrix.
func withZeros(x *Node, columns int) *Node {
	return graph.Concatenate([]*Node{x, graph.BroadcastToDims(graph.ScalarZero(x.Graph(), x.DType()), Dims(x)[0], columns)}, 1)
}
