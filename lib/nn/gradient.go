package nn

import (
	"reflect"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
)

// GoMLX v0.27 builds the gradient of a matrix product as a broadcast, a
// multiplication and a sum, which makes training some fifty times slower than
// two more products do. Version 0.28 has the fast form; delete this file then.
func init() {
	graph.VJPRegistration[graph.NodeTypeDotGeneral] = productGradient
}

// An operand is one side of a product, with its axes by their role. The
// product's own axes are the batch axes, the left's free ones, then the right's.
type operand struct {
	node                    *Node
	batch, contracted, free []int
}

func productGradient(product *Node, upstream []*Node, _ shapes.Shape) []*Node {
	left, right := operandOf(product, 0, "lhs"), operandOf(product, 1, "rhs")
	batch := len(left.batch)
	return []*Node{
		left.gradient(upstream[0], right, span(batch+len(left.free), len(right.free))),
		right.gradient(upstream[0], left, span(batch, len(left.free))),
	}
}

// gradient contracts upstream with the other operand over that one's free
// axes, which upstream holds at otherFree.
func (o operand) gradient(upstream *Node, other operand, otherFree []int) *Node {
	result := dot(graph.ConvertDType(upstream, other.node.DType()), other.node).
		General(otherFree, span(0, len(o.batch)), other.free, other.batch)

	// The result has o's batch axes, its free ones, and then its contracted
	// ones in the order in which their partners lie in the other operand.
	axes := slices.Concat(o.batch, o.free)
	for _, partner := range slices.Sorted(slices.Values(other.contracted)) {
		axes = append(axes, o.contracted[slices.Index(other.contracted, partner)])
	}
	order := make([]int, len(axes))
	for position, axis := range axes {
		order[axis] = position
	}
	if !slices.IsSorted(order) {
		result = graph.TransposeAllAxes(result, order...)
	}
	return graph.ConvertDType(result, o.node.DType())
}

// operandOf reads the axes by reflection, since GoMLX does not export them.
func operandOf(product *Node, index int, side string) operand {
	fields := reflect.ValueOf(product).Elem().FieldByName("inputs").Elem().Elem()
	read := func(name string) (axes []int) {
		for _, axis := range fields.FieldByName(side + name).Seq2() {
			axes = append(axes, int(axis.Int()))
		}
		return axes
	}
	o := operand{node: product.Inputs()[index], batch: read("BatchAxes"), contracted: read("ContractingAxes")}
	for axis := range o.node.Rank() {
		if !slices.Contains(o.batch, axis) && !slices.Contains(o.contracted, axis) {
			o.free = append(o.free, axis)
		}
	}
	return o
}

func span(first, count int) []int {
	axes := make([]int, count)
	for i := range axes {
		axes[i] = first + i
	}
	return axes
}
