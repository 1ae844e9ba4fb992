package train

import (
	"math"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/nn"
)

// An average is a moving mean of the weights (Polyak and Juditsky, 1992). The
// model holds the mean while it is validated or saved, and the weights that are
// being trained wait in the optimiser's state. With no decay it does nothing.
type average struct {
	decay         float64
	params, other []*nn.Param
	shown         bool // params hold the mean
}

func newAverage(scope nn.Scope, decay float64) *average {
	a := &average{decay: decay}
	if decay > 0 {
		a.params = scope.Trainable()
	}
	for _, param := range a.params {
		a.other = append(a.other, scope.In(optimizerScope).Frozen().Param("unaveraged."+param.Name(), nn.Constant(0), param.Dims()...))
	}
	return a
}

// share is how far a step, counted from 1, moves the mean toward the weights.
// It starts at one, so that the mean owes nothing to its own first value.
func (a *average) share(step int) *nn.Tensor {
	return nn.NewTensor([]float32{float32((1 - a.decay) / (1 - math.Pow(a.decay, float64(step))))})
}

// follow adds to a pass the mean's move toward the updated weights.
func (a *average) follow(p *nn.Pass, share *nn.Node) {
	for i, param := range a.params {
		mean := p.Value(a.other[i])
		p.Update(a.other[i], graph.Add(mean, graph.Mul(graph.Sub(p.Updated(param), mean), share)))
	}
}

// show puts the mean in the model, or takes it out.
func (a *average) show(shown bool) {
	if shown != a.shown {
		for i, param := range a.params {
			param.Swap(a.other[i])
		}
	}
	a.shown = shown
}
