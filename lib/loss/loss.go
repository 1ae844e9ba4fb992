package loss

import (
	"fmt"
	"slices"
	"sync"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A Func returns each token's loss, [tokens]. Both arguments are [tokens, vocabulary].
// A row of targets is a distribution: one for the right token, less any label smoothing.
type Func func(logits, targets *nn.Node) *nn.Node

// CrossEntropy is the loss of an experiment that names no other.
func CrossEntropy(logits, targets *nn.Node) *nn.Node {
	shifted := graph.Sub(logits, graph.StopGradient(graph.ReduceAndKeep(logits, graph.ReduceMax, 1)))
	return graph.Sub(graph.Log(graph.ReduceSum(graph.Exp(shifted), 1)), graph.ReduceSum(graph.Mul(targets, shifted), 1))
}

var builders sync.Map // name → func(experiment.Loss) Func

// Register makes a loss known by the name of its options. defaults is what an
// experiment gets for the options that it does not set. compute is a [Func] that is given them.
func Register[O experiment.Loss](defaults O, compute func(options O, logits, targets *nn.Node) *nn.Node) {
	experiment.RegisterLoss(defaults)
	builders.Store(defaults.Name(), func(options experiment.Loss) Func {
		return func(logits, targets *nn.Node) *nn.Node {
			typed, ok := options.(O)
			if !ok {
				panic(fmt.Errorf("loss %s takes options of type %T, not %T", defaults.Name(), defaults, options))
			}
			losses := compute(typed, logits, targets)
			if want := nn.Dims(logits)[:1]; !slices.Equal(nn.Dims(losses), want) {
				panic(fmt.Errorf("loss %s must return a number for each token, %v, and returns %v", defaults.Name(), want, nn.Dims(losses)))
			}
			return losses
		}
	})
}

// New returns the loss that options name. Nil means [CrossEntropy].
func New(options experiment.Loss) (Func, error) {
	if options == nil {
		return CrossEntropy, nil
	}
	stored, _ := builders.Load(options.Name())
	if build, ok := stored.(func(experiment.Loss) Func); ok {
		return build(options), nil
	}
	return nil, fmt.Errorf("this program has no loss named %q; %s", options.Name(), advice.Unregistered())
}
