package nn

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/gradient"
)

// SelfAttend is [Attend] among the tokens of a caption, each of which sees itself
// and those before it. all is [batch, time, 3×width]: the queries, keys and values
// as [HeadByHead] joins them. With a cache, all holds only the newest token.
func SelfAttend(p *Pass, all *Node, heads int, cache *KVCache, dropout float64) *Node {
	batch, time := Dims(all)[0], Dims(all)[1]
	parts := gradient.Split(graph.Reshape(all, batch, time, heads, -1), 3, 3)
	for i, part := range parts {
		parts[i] = graph.Transpose(part, 1, 2) // [batch, heads, time, width/heads]
	}
	query, key, value, visible := parts[0], parts[1], parts[2], graph.LowerTriangular(p.graph, time)
	if cache != nil {
		key, value, visible = cache.Append(key, value)
	}
	kernel := products{compare, mix}
	// XLA vectorises the sums only if it keeps them apart from the reshaping that
	// follows. Split's gradient sees to that, where a head's parts are 128 wide in all.
	if p.onCPU && time <= 64 && Dims(all)[2]/heads >= 128 {
		kernel = products{compareBySums, mixBySums}
	}
	mixed, _ := kernel.attend(p, query, key, value, visible, dropout)
	return mixed
}

// On a CPU, XLA takes a batch of products one after another on one core, and those
// of a caption's heads are too small to pay for their start. So compareBySums and
// mixBySums have sums for three of their four gradients.
func compareBySums(query, key *Node) *Node {
	var r gradient.Custom
	return r.Result(compare(
		r.Operand(query, func(upstream *Node) *Node { return weightedSums(upstream, key) }),
		r.Operand(key, func(upstream *Node) *Node { return weightedSums(graph.Transpose(upstream, 2, 3), query) })))
}

func mixBySums(weights, value *Node) *Node {
	var r gradient.Custom
	return r.Result(mix(weights,
		r.Operand(value, func(upstream *Node) *Node { return weightedSums(graph.Transpose(weights, 2, 3), upstream) })))
}

// weightedSums is [mix] without a matrix product.
func weightedSums(weights, value *Node) *Node {
	const run = 8 // XLA unrolls a sum of so few terms
	weights, value = graph.InsertAxes(weights, -1), graph.InsertAxes(value, 2)
	terms := Dims(value)[3]
	var total *Node
	for first := 0; first < terms; first += run {
		some := func(x *Node) *Node { return graph.SliceAxis(x, 3, graph.AxisRange(first, min(first+run, terms))) }
		if sum := graph.ReduceSum(graph.Mul(some(weights), some(value)), 3); total == nil {
			total = sum
		} else {
			total = graph.Add(total, sum)
		}
	}
	return total
}
