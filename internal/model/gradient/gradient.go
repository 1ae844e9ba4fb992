// Package gradient has operations whose gradients are quicker than those that GoMLX derives.
package gradient

import "github.com/gomlx/gomlx/pkg/core/graph"

// A Custom replaces the gradients of an operation's operands.
type Custom struct{ upstream *graph.Node }

// Operand returns x, whose gradient will be worked out from that of the result.
func (c *Custom) Operand(x *graph.Node, gradient func(upstream *graph.Node) *graph.Node) *graph.Node {
	return graph.IdentityWithCustomGradient(x, func(_, _ *graph.Node) *graph.Node { return gradient(c.upstream) })
}

// Result marks what the operation made of its operands.
func (c *Custom) Result(y *graph.Node) *graph.Node { return Tap(y, &c.upstream) }

// Tap returns x, and stores its gradient once that is worked out.
func Tap(x *graph.Node, gradient **graph.Node) *graph.Node {
	return graph.IdentityWithCustomGradient(x, func(_, upstream *graph.Node) *graph.Node {
		*gradient = upstream
		return upstream
	})
}

// Split cuts x into equal parts along an axis. Its gradient joins those of the
// parts, where that of graph.Split pads each to the whole and adds them up.
func Split(x *graph.Node, axis, count int) []*graph.Node {
	gradients := make([]*graph.Node, count)
	parts := graph.Split(graph.IdentityWithCustomGradient(x, func(_, _ *graph.Node) *graph.Node {
		return graph.Concatenate(gradients, axis)
	}), axis, count)
	for i, part := range parts {
		gradients[i], parts[i] = graph.ZerosLike(part), Tap(part, &gradients[i])
	}
	return parts
}

// Reorder returns the rows of x that index lists, [rows, 1]. inverse says where
// each row of x went, so that the gradient is a lookup too, and not a scatter.
// Rows on which the two disagree are filler, and carry no gradient.
func Reorder(x, index, inverse *graph.Node) *graph.Node {
	var c Custom
	return c.Result(graph.Gather(c.Operand(x, func(upstream *graph.Node) *graph.Node {
		agree := graph.Equal(graph.Gather(index, inverse), graph.Iota(x.Graph(), inverse.Shape(), 0))
		return graph.Where(graph.Squeeze(agree, 1), graph.Gather(upstream, inverse), graph.ZerosLike(x))
	}), index))
}

// Lookup returns a table's rows for ids of any shape. Its gradient is a product with their one-hot
// codes, where that of graph.Gather is a scatter, which a GPU can make repeatable only by sorting.
func Lookup(table, ids *graph.Node) *graph.Node {
	var c Custom
	rows, width := table.Shape().Dim(0), table.Shape().Dim(1)
	return c.Result(graph.Gather(c.Operand(table, func(upstream *graph.Node) *graph.Node {
		return graph.Einsum("nr,nw->rw", graph.OneHot(graph.Reshape(ids, -1), rows, table.DType()), graph.Reshape(upstream, -1, width))
	}), graph.InsertAxes(ids, -1)))
}
