package nn

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/gradient"
)

// Recur runs a recurrent layer over inputs, [time, rows, width]. At each time, l
// maps the input followed by the last output, which starts as first, and cell
// takes that to the next output. Recur returns them all, [time, rows, ...].
//
// Only the product with the last output has to wait for it. That with the
// inputs, and the weight's gradient, are each one product over all times.
func (l Linear) Recur(p *Pass, inputs, first *Node, cell func(mapped *Node) *Node) *Node {
	times, width := Dims(inputs)[0], Dims(inputs)[2]
	outputs := []*Node{first}
	var upstream *Node // of what l maps to, at all times
	weight := graph.IdentityWithCustomGradient(p.Value(l.Weight), func(_, _ *Node) *Node {
		read := graph.Concatenate([]*Node{inputs, graph.Stack(outputs[:times], 0)}, -1)
		flat := func(x *Node) *Node { return p.narrow(graph.Reshape(x, -1, Dims(x)[2])) }
		return dot(flat(upstream), flat(read)).General([]int{0}, nil, []int{0}, nil)
	})
	fromInputs := p.Project(inputs, graph.SliceAxis(weight, 1, graph.AxisRangeFromStart(width)))
	fromInputs = gradient.Tap(graph.Add(fromInputs, Along(fromInputs, p.Value(l.Bias))), &upstream)
	recurrent := p.narrow(graph.StopGradient(graph.SliceAxis(weight, 1, graph.AxisRangeToEnd(width))))
	for _, now := range gradient.Split(fromInputs, 0, times) {
		// With few rows and the weight on the right, XLA's CPU kernel is four times slower.
		fromLast := dot(recurrent, p.narrow(outputs[len(outputs)-1])).General([]int{1}, nil, []int{1}, nil) // [out, rows]
		mapped := graph.Add(fromLast, graph.Transpose(graph.Squeeze(now, 0), 0, 1))
		outputs = append(outputs, cell(graph.Transpose(mapped, 0, 1)))
	}
	return graph.Stack(outputs[1:], 0)
}
