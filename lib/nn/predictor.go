package nn

import "fmt"

// NewPredictor is [NewProgram] for a computation that takes no gradient, and
// runs many times for each change of its parameters. It keeps what depends on
// them alone from call to call: see [Pass.Fixed].
func NewPredictor(device *Device, build func(p *Pass, inputs []*Node) []*Node) *Program {
	return NewProgram(device, func(p *Pass, inputs []*Node) []*Node {
		p.precomputed = &precomputed{pass: newPass(device, p.graph.Name()+" weights")}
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
	a.outputs = append(a.outputs, compute(a.pass))
	return p.argument(fmt.Sprint("fixed#", i), a.outputs[i].Shape(), func() *replicas { return a.values[i] })
}

// Derived is values that follow from parameters alone. Unlike those of [Pass.Fixed], all the
// programs that read them share one copy. It is worked out again when a parameter has changed.
type Derived struct {
	compute func(p *Pass) []*Node
	fixed   *precomputed
}

// Derive returns what compute makes of the scope's parameters, which is freed with them.
func (s Scope) Derive(compute func(p *Pass) []*Node) *Derived {
	d := &Derived{compute: compute}
	s.OnRelease(func() {
		d.fixed.close()
		d.fixed = nil
	})
	return d
}

// Derived returns each of d's values. They have no gradient.
func (p *Pass) Derived(d *Derived) []*Node {
	if d.fixed == nil {
		d.fixed = &precomputed{pass: newPass(p.device, "derived weights")}
		d.fixed.outputs = d.compute(d.fixed.pass)
	}
	if p.derived[d] == nil {
		for i, output := range d.fixed.outputs {
			name := fmt.Sprint("derived#", len(p.arguments))
			p.derived[d] = append(p.derived[d], p.argument(name, output.Shape(), func() *replicas { return d.fixed.values[i] }))
		}
	}
	return p.derived[d]
}

// precomputed is the fixed part of a predictor. Its methods do nothing on nil.
type precomputed struct {
	pass    *Pass
	outputs []*Node
	values  []*replicas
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
	free(a.values...)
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
		free(a.values...)
		a.pass.graph.Finalize()
	}
}
