package nn

import (
	"slices"

	"github.com/gomlx/gomlx/pkg/core/distributed"
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/caplab/caplab/internal/base/device"
)

// A Pass is one computation as it is being built. Layers get their
// parameters' values from it.
type Pass struct {
	device       *Device
	graph        *graph.Graph
	precision    Precision
	onCPU, onGPU bool // neither, for a digest
	nodes        map[*Param]*Node
	read         []*Param
	arguments    []func() *replicas // inputs of the graph, after the caller's
	written      []*Param           // outputs of the graph, after the caller's
	updates      []*Node
	noise        *Node // seeds dropout; nil outside training
	masks        uint32
	precomputed  *precomputed // nil but in a predictor
	derived      map[*Derived][]*Node
	sharding     sharding
}

func newPass(d *Device, name string) *Pass {
	return &Pass{device: d, graph: graph.NewGraph(d.client.Backend, name), precision: d.precision, onCPU: d.IsCPU(), onGPU: d.Kind() == device.CUDA, nodes: map[*Param]*Node{}, derived: map[*Derived][]*Node{}}
}

// Value returns a parameter as it is when the computation starts.
func (p *Pass) Value(param *Param) *Node {
	if p.nodes[param] == nil {
		p.nodes[param], p.read = p.argument(param.name, shapes.Make(param.dtype, param.dims...), param.replicas), append(p.read, param)
	}
	return p.nodes[param]
}

func (p *Pass) argument(name string, shape shapes.Shape, value func() *replicas) *Node {
	p.arguments = append(p.arguments, value)
	return graph.ShardedParameter(p.graph, name, shape, p.sharding.whole)
}

func (p *Pass) compile(outputs []*Node) {
	var specs []*distributed.ShardingSpec
	if p.sharding.whole != nil {
		specs = slices.Repeat([]*distributed.ShardingSpec{p.sharding.whole}, len(outputs))
	}
	device.Compile(func() { p.graph.CompileWithSharding(outputs, specs) })
}

// run executes the compiled graph. It takes and gives the tensors of one device after another.
func (p *Pass) run(inputs ...*Tensor) (outputs []*replicas) {
	readPretrained(p.graph.Backend(), p.read)
	devices, parts := max(1, p.sharding.devices), make([][]*Tensor, len(inputs))
	for i, input := range inputs {
		if parts[i] = inputs[i : i+1]; devices > 1 {
			parts[i] = p.sharding.split(i, input)
			defer Free(parts[i]...)
		}
	}
	arguments := make([]any, 0, devices*(len(inputs)+len(p.arguments)))
	for number := range devices {
		for _, part := range parts {
			arguments = append(arguments, part[number])
		}
		for _, argument := range p.arguments {
			arguments = append(arguments, argument().on(p.graph.Backend(), number))
		}
	}
	results := p.graph.Run(arguments...)
	count := len(results) / devices
	for i, result := range results {
		if i < count {
			outputs = append(outputs, &replicas{})
		}
		outputs[i%count].each = append(outputs[i%count].each, result)
	}
	return outputs
}

// Update gives a parameter a new value for when the computation has run.
func (p *Pass) Update(param *Param, value *Node) {
	value.AssertDims(param.dims...)
	p.written, p.updates = append(p.written, param), append(p.updates, value)
}

// Updated returns a parameter as it will be when the computation has run.
func (p *Pass) Updated(param *Param) *Node {
	if i := slices.Index(p.written, param); i >= 0 {
		return p.updates[i]
	}
	return p.Value(param)
}

// Train makes this a training pass. The uint32 scalar noise decides every
// dropout mask, so the same noise gives the same step.
func (p *Pass) Train(noise *Node) { p.noise = noise }

// Training reports whether [Pass.Train] was called.
func (p *Pass) Training() bool { return p.noise != nil }

// Dropout zeroes a share of x in training, and scales up the rest. The mask is
// a hash of each element's position, which on a CPU costs a tenth of what
// XLA's random generator does, and leaves no state to save.
func (p *Pass) Dropout(x *Node, rate float64) *Node {
	if !p.Training() || rate == 0 {
		return x
	}
	p.masks++
	seed := scramble(graph.Add(p.noise, graph.Const(p.graph, p.masks*0x9e3779b9)))
	bits := scramble(graph.Add(graph.IotaFull(p.graph, shapes.Make(dtypes.Uint32, Dims(x)...)), seed))
	keep := graph.GreaterOrEqual(bits, graph.Const(p.graph, uint32(rate*(1<<32))))
	return graph.Where(keep, graph.DivScalar(x, 1-rate), graph.ZerosLike(x))
}

// scramble is the finishing mix of MurmurHash3.
func scramble(x *Node) *Node {
	fold := func(x *Node, shift uint32) *Node {
		return graph.BitwiseXor(x, graph.BitwiseShiftRightLogicalScalar(x, shift))
	}
	x = graph.Mul(fold(x, 16), graph.Const(x.Graph(), uint32(0x85ebca6b)))
	x = graph.Mul(fold(x, 13), graph.Const(x.Graph(), uint32(0xc2b2ae35)))
	return fold(x, 16)
}
