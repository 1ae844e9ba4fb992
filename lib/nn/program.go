package nn

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/device"
)

func init() {
	// GoMLX forgets the value of a constant past this size, and Digest needs it.
	graph.MinConstValueSizeToKeep = math.MaxInt
}

// A Program is a computation that is compiled once for each shape of its
// inputs, and then kept in the cache. That takes seconds, so callers pad to a few
// shapes. A Program is not safe for concurrent use.
type Program struct {
	name      string
	device    *Device
	build     func(p *Pass, inputs []*Node) []*Node
	compiled  map[string]*Pass
	sharded   bool
	batchAxis int // of its inputs
}

// NewProgram returns the program that build describes.
func NewProgram(device *Device, build func(p *Pass, inputs []*Node) []*Node) *Program {
	return &Program{name: "program", device: device, build: build, compiled: map[string]*Pass{}}
}

// Named gives the program a name for XLA's messages and dumps, and returns it.
func (p *Program) Named(name string) *Program {
	p.name = name
	return p
}

// Run computes the outputs and applies the pass's updates to their parameters.
// The caller should [Free] both the inputs and the outputs.
func (p *Program) Run(inputs ...*Tensor) (outputs []*Tensor, err error) {
	err = Try(func() {
		pass := p.compile(inputs)
		pass.precomputed.refresh()
		for d := range pass.derived {
			d.fixed.refresh()
		}
		results := pass.run(inputs...)
		count := len(results) - len(pass.written)
		for i, param := range pass.written {
			param.hold(results[count+i])
		}
		for _, result := range results[:count] {
			outputs = append(outputs, result.each[0])
			Free(result.each[1:]...)
		}
	})
	return outputs, err
}

// Floats runs the program and returns the values of its first output. It frees
// the inputs and the outputs.
func (p *Program) Floats(inputs ...*Tensor) ([]float32, error) {
	defer Free(inputs...)
	outputs, err := p.Run(inputs...)
	if err != nil {
		return nil, err
	}
	defer Free(outputs...)
	return Floats(outputs[0]), nil
}

// Digest identifies the computation for inputs of these shapes, without
// compiling it: its operations, its constants and how its parameters start.
// It is the same on every device.
func (p *Program) Digest(inputs ...*Tensor) (string, error) {
	hash := sha256.New()
	err := Try(func() {
		pass, _ := p.trace(&Device{&device.Client{Backend: p.device.client.Backend}, 1, Float32}, inputs) // of no kind
		defer pass.graph.Finalize()
		for _, node := range pass.graph.Nodes() {
			fmt.Fprintln(hash, node)
			if constant := node.ConstantValue(); constant != nil {
				fmt.Fprintln(hash, constant.Value())
			}
		}
		for _, param := range pass.read {
			fmt.Fprintln(hash, param.name, param.init, param.frozen)
		}
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Close releases the compiled code.
func (p *Program) Close() {
	for _, pass := range p.compiled {
		pass.graph.Finalize()
		pass.precomputed.close()
	}
	clear(p.compiled)
}

func (p *Program) compile(inputs []*Tensor) *Pass {
	var key strings.Builder
	for _, input := range inputs {
		key.WriteString(input.Shape().String())
	}
	pass := p.compiled[key.String()]
	if pass == nil {
		var outputs []*Node
		pass, outputs = p.trace(p.device, inputs)
		pass.compile(outputs)
		p.compiled[key.String()] = pass
	}
	return pass
}

func (p *Program) trace(on *Device, inputs []*Tensor) (*Pass, []*Node) {
	pass := newPass(on, p.name)
	if p.sharded {
		pass.sharding = shard(pass.graph, on.count, p.batchAxis, inputs)
	}
	nodes := make([]*Node, len(inputs))
	for i, input := range inputs {
		nodes[i] = graph.ShardedParameter(pass.graph, fmt.Sprint("input#", i), input.Shape(), pass.sharding.input(i))
	}
	outputs := p.build(pass, nodes)
	return pass, slices.Concat(outputs, pass.updates)
}
