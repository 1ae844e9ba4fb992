package nn

import (
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"github.com/gomlx/gomlx/pkg/core/tensors"
)

// NewLoop is [NewProgram] for a computation that runs several times in one call, each time
// with the parameters that the last has left. A GPU then need not wait for Go between them.
// Its inputs come from [Turns], and each output has one more axis, for the turns.
func NewLoop(device *Device, build func(p *Pass, inputs []*Node) []*Node) *Program {
	program := NewProgram(device, func(p *Pass, inputs []*Node) []*Node { return loop(p, device, inputs[0], inputs[1:], build) })
	program.batchAxis = 1
	return program
}

// Turns returns a loop's inputs, from those of each turn, which must be alike in shape. They
// have room for so many turns, and only another room has to be compiled again.
func Turns(room int, turns [][]*Tensor) (inputs []*Tensor, err error) {
	err = Try(func() {
		inputs = []*Tensor{NewTensor([]int32{int32(len(turns))})}
		for i, first := range turns[0] {
			stacked := tensors.FromShape(withTurns(room, first.Shape()))
			check(stacked.MutableBytes(func(all []byte) {
				for number, turn := range turns {
					turn[i].Shape().Assert(first.DType(), first.Shape().Dimensions...)
					check(turn[i].ConstBytes(func(own []byte) { copy(all[number*len(own):], own) }))
				}
			}))
			inputs = append(inputs, stacked)
		}
	})
	return inputs, err
}

func withTurns(room int, shape shapes.Shape) shapes.Shape {
	return shapes.Make(shape.DType, append([]int{room}, shape.Dimensions...)...)
}

// loop adds XLA's While to a pass. Its body can use nothing from outside, so it
// carries all along: the turn, their count, the inputs, the parameters and the outputs.
func loop(p *Pass, device *Device, count *Node, inputs []*Node, build func(*Pass, []*Node) []*Node) []*Node {
	// A trial on a graph of its own finds which parameters a turn reads, and what it returns.
	g, trial := p.graph, newPass(device, "trial")
	defer trial.graph.Finalize()
	var one []*Node
	for i, input := range inputs {
		one = append(one, graph.Parameter(trial.graph, fmt.Sprint("input#", i), shapes.Make(input.DType(), Dims(input)[1:]...)))
	}
	returned := build(trial, one)
	for _, param := range trial.written {
		trial.Value(param)
	}
	params, state := trial.read, append([]*Node{graph.Const(g, int32(0)), count}, inputs...)
	for _, param := range params {
		state = append(state, p.Value(param))
	}
	for _, output := range returned {
		state = append(state, graph.ConstTensor(g, tensors.FromShape(withTurns(Dims(inputs[0])[0], output.Shape()))))
	}
	firstParam, firstOutput := 2+len(inputs), 2+len(inputs)+len(params)
	carried := func(name string) (nodes []*Node) {
		for i, node := range state {
			nodes = append(nodes, graph.Parameter(g, fmt.Sprint(name, i), node.Shape()))
		}
		return nodes
	}

	goesOn := graph.NewClosure(g, func(*graph.Graph) []*Node {
		now := carried("asked")
		return []*Node{graph.LessThan(now[0], now[1])}
	})
	body := graph.NewClosure(g, func(*graph.Graph) []*Node {
		now, turn := carried("carried"), &Pass{graph: g, precision: p.precision, onCPU: p.onCPU, onGPU: p.onGPU, nodes: map[*Param]*Node{}}
		at := func(x *Node) []*Node {
			return append([]*Node{now[0]}, slices.Repeat([]*Node{graph.Const(g, int32(0))}, x.Rank()-1)...)
		}
		var own []*Node
		for _, x := range now[2:firstParam] {
			own = append(own, graph.Reshape(graph.DynamicSlice(x, at(x), append([]int{1}, Dims(x)[1:]...)), Dims(x)[1:]...))
		}
		for i, param := range params {
			turn.nodes[param] = now[firstParam+i]
		}
		next := slices.Clone(now)
		for i, output := range build(turn, own) {
			all := now[firstOutput+i]
			next[firstOutput+i] = graph.DynamicUpdateSlice(all, graph.InsertAxes(output, 0), at(all))
		}
		for i, param := range params {
			next[firstParam+i] = turn.Updated(param)
		}
		next[0] = graph.Add(now[0], graph.Const(g, int32(1)))
		return next
	})
	last := graph.While(goesOn, body, state...)
	for _, param := range trial.written {
		p.Update(param, last[firstParam+slices.Index(params, param)])
	}
	return last[firstOutput:]
}
