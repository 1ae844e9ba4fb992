package nn

import (
	"fmt"

	"github.com/gomlx/gomlx/pkg/core/graph"
)

// NewPredictor is [NewProgram] for a computation that takes no gradient, and
// runs many times for each change of its parameters. It keeps what depends on
// them alone from call to call: see [Pass.Fixed].
func NewPredictor(device *Device, build func(p *Pass, inputs []*Node) []*Node) *Program {
	return NewProgram(device, func(p *Pass, inputs []*Node) []*Node {
		p.precomputed = &precomputed{pass: newPass(device)}
		return build(p, inputs)
	})
}

// Fixed returns what compute makes of parameters, through the pass that it is
// given. A predictor runs that part only when one of them has changed.
func (p *Pass) Fixed(compute func(p *Pass) *Node) *Node {
	a := p.precomputed
	if a == nil {
		return compute(p)
	}
	i := len(a.outputs)
	a.outputs, p.arguments = append(a.outputs, compute(a.pass)), append(p.arguments, func() *Tensor { return a.values[i] })
	return graph.Parameter(p.graph, fmt.Sprint("fixed#", i), a.outputs[i].Shape())
}

// precomputed is the fixed part of a predictor. Its methods do nothing on nil.
type precomputed struct {
	pass    *Pass
	outputs []*Node
	values  []*Tensor
	changes int // of all that it reads, when values were worked out
}

func (a *precomputed) refresh() {
	if a == nil || len(a.outputs) == 0 {
		return
	}
	if a.values != nil && a.changes == a.count() {
		return
	}
	if !a.pass.graph.IsCompiled() {
		a.pass.compile(a.outputs)
	}
	Free(a.values...)
	a.values = nil // should the run fail
	a.values = a.pass.run()
	a.changes = a.count()
}

func (a *precomputed) count() (changes int) {
	for _, param := range a.pass.read {
		changes += param.changes
	}
	return changes
}

func (a *precomputed) close() {
	if a != nil {
		Free(a.values...)
		a.pass.graph.Finalize()
	}
}
