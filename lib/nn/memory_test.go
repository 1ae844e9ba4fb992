package nn_test

import (
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/nn"
)

func TestAModelTooLargeForTheMachineIsRefused(t *testing.T) {
	layers := func(width int) error {
		return nn.Try(func() {
			for i, scope := 0, nn.NewScope(0); ; i++ {
				nn.NewLinear(scope.At("layers", i), width, width)
			}
		})
	}
	require.ErrorContains(t, layers(100_000), "the model is too large for this machine: holding its weights needs at least")
	require.ErrorContains(t, layers(1<<32), "holding its weights", "the count overflows an integer")
	require.ErrorContains(t, layers(2), "more than 50000 tensors")

	// The weights are few, and what is made of them takes 16 TB.
	weight := nn.NewScope(0).Param("weight", nn.Constant(1), 2_000_000, 2)
	_, err := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, _ []*nn.Node) []*nn.Node {
		all := p.Apply(p.Value(weight), weight)
		return []*nn.Node{graph.MatMul(all, p.Value(weight))}
	}).Run()
	require.Regexp(t, `^the model is too large for this machine: one step of it needs at least 16 TB of memory`, err)
}
