package nn

import (
	"math"
	"math/bits"

	"github.com/gomlx/gomlx/pkg/core/graph"
)

// SplitHeads takes [batch, time, width] to [batch, heads, time, width/heads].
func SplitHeads(x *Node, heads int) *Node {
	dims := Dims(x)
	return graph.Transpose(graph.Reshape(x, dims[0], dims[1], heads, dims[2]/heads), 1, 2)
}

// Attend is scaled dot-product attention over inputs from [SplitHeads]. visible,
// which may be nil, says which keys each query sees, and broadcasts from the
// right to [batch, heads, queries, keys]. Attend returns the joined heads,
// [batch, queries, width], and the weights before their dropout.
func Attend(p *Pass, query, key, value, visible *Node, dropout float64) (mixed, weights *Node) {
	return products{compare, mix}.attend(p, query, key, value, visible, dropout)
}

// products are attention's two matrix products.
type products struct{ compare, mix func(_, _ *Node) *Node }

func (kernel products) attend(p *Pass, query, key, value, visible *Node, dropout float64) (mixed, weights *Node) {
	batch, heads, queries, size := Dims(query)[0], Dims(query)[1], Dims(query)[2], Dims(query)[3]
	scores := kernel.compare(graph.DivScalar(query, math.Sqrt(float64(size))), key)
	if visible != nil {
		g, dtype := scores.Graph(), scores.DType()
		penalty := graph.Where(visible, graph.ScalarZero(g, dtype), graph.Scalar(g, dtype, -1e9))
		scores = graph.Add(scores, Along(scores, penalty))
	}
	weights = graph.Softmax(scores, -1)
	mixed = kernel.mix(p.Dropout(weights, dropout), value)
	return graph.Reshape(graph.Transpose(mixed, 1, 2), batch, queries, heads*size), weights
}

// compare and mix are attention's two products. With one query, as in search,
// XLA would start a kernel for each head of each caption, so they are sums.
func compare(query, key *Node) *Node {
	dims := Dims(key)
	if Dims(query)[2] > 1 {
		return graph.Einsum("bhqd,bhkd->bhqk", query, key)
	}
	// XLA fuses a sum with its terms only over axes of up to 32.
	run := 1 << bits.TrailingZeros(uint(dims[3])|16)
	halves := func(x *Node) *Node { return graph.Reshape(x, dims[0], dims[1], 1, -1, dims[3]/run, run) }
	return graph.ReduceSum(graph.Mul(halves(query), halves(key)), 4, 5)
}

func mix(weights, value *Node) *Node {
	if Dims(weights)[2] > 1 {
		return graph.Einsum("bhqk,bhkd->bhqd", weights, value)
	}
	return graph.ReduceSum(graph.Mul(graph.InsertAxes(weights, -1), graph.InsertAxes(value, 2)), 3)
}
