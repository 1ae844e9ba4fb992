package nn

import "github.com/gomlx/gomlx/pkg/core/graph"

// A rule replaces the gradients of an operation's operands with quicker ones.
type rule struct{ upstream *Node }

// operand returns x, whose gradient will be worked out from that of the result.
func (r *rule) operand(x *Node, gradient func(upstream *Node) *Node) *Node {
	return graph.IdentityWithCustomGradient(x, func(_, _ *Node) *Node { return gradient(r.upstream) })
}

// result marks what the operation made of its operands.
func (r *rule) result(y *Node) *Node { return tap(y, &r.upstream) }

// tap returns x, and stores its gradient once that is worked out.
func tap(x *Node, gradient **Node) *Node {
	return graph.IdentityWithCustomGradient(x, func(_, upstream *Node) *Node {
		*gradient = upstream
		return upstream
	})
}
