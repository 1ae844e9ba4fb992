package smolvlm

import (
	"math"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// textModel starts the names of the language model's tensors.
const textModel = "model.text_model."

// weights makes the language model's parameters: its own from its files, and the adapter's in the scope.
type weights struct {
	scope nn.Scope
	files tensorfile.Set
	lora  experiment.LoRA
	all   []projection
	// Each of these has an operand for each projection: as it was pretrained, and with the adapter added in.
	pretrained, merged *nn.Derived
}

func newWeights(scope nn.Scope, files tensorfile.Set, lora experiment.LoRA) *weights {
	w := &weights{scope: scope, files: files, lora: lora}
	w.pretrained = scope.Derive(func(p *nn.Pass) (operands []*nn.Node) {
		for _, l := range w.all {
			operands = append(operands, p.Operand(p.Value(l.weight)))
		}
		return operands
	})
	w.merged = scope.Derive(func(p *nn.Pass) (operands []*nn.Node) {
		for _, l := range w.all {
			if l.a != nil {
				change := graph.Einsum("ri,or->io", graph.MulScalar(p.Value(l.a), lora.Scale()), p.Value(l.b))
				operands = append(operands, p.Operand(graph.Add(p.Value(l.weight), change)))
			}
		}
		return operands
	})
	return w
}

// find panics, as other mistakes in building a network do.
func (w *weights) find(name string, dims ...int) tensorfile.Tensor {
	stored, err := w.files.Find(name, dims...)
	if err != nil {
		panic(err)
	}
	return stored
}

func (w *weights) tensor(name string, dims ...int) *nn.Param {
	return w.scope.Pretrained(name, w.find(name, dims...).Read, dims...)
}

// A projection is a pretrained matrix, with LoRA's product of two thin ones added to it (Hu et al., 2021).
type projection struct {
	weight *nn.Param // [in, out], the transpose of the file's
	a, b   *nn.Param // [rank, in] and [out, rank]; nil with no adapter
	owner  *weights
	index  int
}

// plain returns one that has no adapter. Those that have must all be made before it.
func (w *weights) plain(name string, in, out int) projection {
	weight := w.scope.Pretrained(name+".weight", w.find(name+".weight", out, in).ReadTransposed, in, out)
	w.all = append(w.all, projection{weight: weight, owner: w, index: len(w.all)})
	return w.all[len(w.all)-1]
}

// projection starts b at zero, so that a fresh adapter changes nothing. The names are PEFT's.
func (w *weights) projection(name string, in, out int) projection {
	l := w.plain(name, in, out)
	if rank := w.lora.Rank; rank > 0 {
		l.a = w.scope.Param(name+".lora_A.weight", nn.Uniform(1/math.Sqrt(float64(in))), rank, in)
		l.b = w.scope.Param(name+".lora_B.weight", nn.Constant(0), out, rank)
	}
	w.all[l.index] = l
	return l
}

// An adaptation is how the adapter takes part in a pass.
type adaptation int

const (
	leftOut adaptation = iota
	// beside the pretrained weights, it has a gradient.
	beside
	// added into them, it costs a search nothing.
	added
)

func (l projection) forward(p *nn.Pass, x *nn.Node, how adaptation) *nn.Node {
	if l.a != nil && how == added {
		return p.Multiply(x, p.Derived(l.owner.merged)[l.index])
	}
	weight := p.Value(l.weight)
	if p.Operand(weight) != weight { // it is rounded once, and not in each call
		weight = p.Derived(l.owner.pretrained)[l.index]
	}
	y := p.Multiply(x, weight)
	if l.a == nil || how == leftOut {
		return y
	}
	return graph.Add(y, p.Apply(graph.MulScalar(p.Apply(x, l.a), l.owner.lora.Scale()), l.b))
}
