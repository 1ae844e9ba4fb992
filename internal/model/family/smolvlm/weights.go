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
	files []string
	lora  experiment.LoRA
}

func (w weights) tensor(name string, dims ...int) *nn.Param {
	return w.scope.Pretrained(name, func(values []float32) error { return tensorfile.ReadNamed(w.files, name, dims, values) }, dims...)
}

// matrix is [in, out], the transpose of the file's, which is how XLA's CPU kernels read it without a copy.
func (w weights) matrix(name string, in, out int) *nn.Param {
	return w.scope.Pretrained(name, func(values []float32) error {
		stored := make([]float32, len(values))
		err := tensorfile.ReadNamed(w.files, name, []int{out, in}, stored)
		const band = 16 // rows that are read side by side, so that each write fills a line of the cache
		for first := 0; first < out; first += band {
			for i := range in {
				for o := first; o < min(first+band, out); o++ {
					values[i*out+o] = stored[o*in+i]
				}
			}
		}
		return err
	}, in, out)
}

// A projection is a pretrained matrix, with LoRA's product of two thin ones added to it (Hu et al., 2021).
type projection struct {
	weight *nn.Param
	a, b   *nn.Param // [rank, in] and [out, rank]; nil with no adapter
	scale  float64
}

// projection starts b at zero, so that a fresh adapter changes nothing. The names are PEFT's.
func (w weights) projection(name string, in, out int) projection {
	p := projection{weight: w.matrix(name+".weight", in, out)}
	if rank := w.lora.Rank; rank > 0 {
		p.a = w.scope.Param(name+".lora_A.weight", nn.Uniform(1/math.Sqrt(float64(in))), rank, in)
		p.b, p.scale = w.scope.Param(name+".lora_B.weight", nn.Constant(0), out, rank), w.lora.Scale()
	}
	return p
}

func (l projection) forward(p *nn.Pass, x *nn.Node) *nn.Node {
	y := p.Multiply(x, l.weight)
	if l.a == nil {
		return y
	}
	return graph.Add(y, p.Apply(graph.MulScalar(p.Apply(x, l.a), l.scale), l.b))
}
