package nn

import (
	"reflect"

	"github.com/gomlx/go-xla/pkg/stablehlo"
	"github.com/gomlx/gomlx/pkg/core/graph"
)

// updateInPlace has XLA write each update over the value that it replaces, which
// saves a second copy of the weights and moments, and the time to fetch it into
// the cache. The updates are the graph's outputs from first on.
func (p *Pass) updateInPlace(first int) {
	p.overwritten = map[graph.ParameterHandle]bool{}
	for i, param := range p.written {
		if input := p.nodes[param]; input != nil {
			stableValue(input).Attributes = map[string]any{"tf.aliasing_output": int32(first + i)}
			p.overwritten[input.GetParameterHandle()] = true
		}
	}
}

// stableValue reads a node's value in StableHLO by reflection. GoMLX can donate
// an input but not pair it with an output, and XLA then ignores the gift.
func stableValue(x *Node) *stablehlo.Value {
	op := reflect.ValueOf(x).Elem().FieldByName("outputOps").Index(0).Elem().Elem()
	return (*stablehlo.Value)(op.FieldByName("value").UnsafePointer())
}

// donate gives up the arguments that are overwritten. XLA copies any that it is
// not given, and those are the ones whose memory is Go's.
func (p *Pass) donate(arguments []any) {
	for i := range p.overwritten {
		if t := arguments[i].(*Tensor); !t.IsShared() {
			gift, err := graph.DonateTensorBuffer(t, p.graph.Backend(), 0)
			if err != nil {
				panic(err)
			}
			arguments[i] = gift
		}
	}
}
