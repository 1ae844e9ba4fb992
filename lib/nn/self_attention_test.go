package nn_test

import (
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/nn"
)

// Heads of 64 take the gradients as sums, in runs of eight places, and heads of 8 do not.
func TestSelfAttendAndItsGradientMatchAttend(t *testing.T) {
	const batch, heads = 2, 3
	for _, c := range []struct{ time, size int }{{1, 64}, {8, 64}, {19, 64}, {5, 8}} {
		results := func(attend func(p *nn.Pass, all, visible *nn.Node) *nn.Node) []float32 {
			program := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
				y := attend(p, in[0], graph.LowerTriangular(in[0].Graph(), c.time))
				return []*nn.Node{flat(y, graph.Gradient(graph.ReduceAllSum(graph.Sin(y)), in[0])[0])}
			})
			defer program.Close()
			values, err := program.Floats(nn.NewTensor(xlatest.Normal(1, batch*c.time*heads*3*c.size), batch, c.time, heads*3*c.size))
			require.NoError(t, err)
			return values
		}
		want := results(func(p *nn.Pass, all, visible *nn.Node) *nn.Node {
			parts := graph.Split(nn.SplitHeads(all, heads), 3, 3)
			mixed, _ := nn.Attend(p, parts[0], parts[1], parts[2], visible, 0)
			return mixed
		})
		got := results(func(p *nn.Pass, all, _ *nn.Node) *nn.Node {
			return nn.SelfAttend(p, all, heads, nil, 0)
		})
		require.InDeltaSlice(t, want, got, 1e-4, "%+v", c)
	}
}
