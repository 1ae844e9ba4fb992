package nn

import "github.com/gomlx/gomlx/pkg/core/graph"

// SelfAttend is [Attend] among the places of one sequence. all is [batch, time,
// 3×width], the queries, keys and values as [HeadByHead] joins them. recall is
// given the keys and values, and returns them with those of any places before.
func SelfAttend(p *Pass, all *Node, heads int, visible *Node, dropout float64, recall func(key, value *Node) (_, _ *Node)) *Node {
	batch, time := Dims(all)[0], Dims(all)[1]
	parts := Split(graph.Reshape(all, batch, time, heads, -1), 3, 3)
	for i, part := range parts {
		parts[i] = graph.Transpose(part, 1, 2)
	}
	key, value := recall(parts[1], parts[2])
	way := products{compare, mix}
	// XLA vectorises the sums only if it keeps them apart from the reshaping that
	// follows. Split's gradient sees to that, where a head's parts are 128 wide in all.
	if p.onCPU && time <= 64 && Dims(all)[2]/heads >= 128 {
		way = products{compareBySums, mixBySums}
	}
	mixed, _ := way.attend(p, parts[0], key, value, visible, dropout)
	return mixed
}

// On a CPU, XLA takes a batch of products one after another on one core, and those
// of a caption's heads are too small to pay for their start. So compareBySums and
// mixBySums have sums for three of their four gradients.
func compareBySums(query, key *Node) *Node {
	var r rule
	return r.result(compare(
		r.operand(query, func(upstream *Node) *Node { return weightedSums(upstream, key) }),
		r.operand(key, func(upstream *Node) *Node { return weightedSums(graph.Transpose(upstream, 2, 3), query) })))
}

func mixBySums(weights, value *Node) *Node {
	var r rule
	return r.result(mix(weights,
		r.operand(value, func(upstream *Node) *Node { return weightedSums(graph.Transpose(weights, 2, 3), upstream) })))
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
