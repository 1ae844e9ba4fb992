package nn_test

import (
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/nn"
)

func TestAPredictorFollowsItsParameters(t *testing.T) {
	weight := nn.NewScope(0).Param("weight", nn.Constant(1), 1, 2)
	predictor := nn.NewPredictor(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node { return []*nn.Node{p.Apply(in[0], weight)} })
	defer predictor.Close()
	double := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		p.Update(weight, graph.MulScalar(p.Value(weight), 2))
		return in
	})
	defer double.Close()
	run := func(program *nn.Program) float32 {
		values, err := program.Floats(nn.NewTensor([]float32{1, 10}, 1, 2))
		require.NoError(t, err)
		return values[0]
	}
	require.Equal(t, float32(11), run(predictor))
	weight.Set([]float32{2, 3})
	require.Equal(t, float32(32), run(predictor))
	run(double)
	require.Equal(t, float32(64), run(predictor))
}

func TestSplitsGradientMatchesFiniteDifferences(t *testing.T) {
	xlatest.CheckGradients(t, func(in []*nn.Node) *nn.Node {
		parts := nn.Split(in[0], 1, 3) // the middle one is not used
		return graph.Mul(graph.Sin(parts[0]), parts[2])
	}, []int{2, 6})
}

// recurrence returns a recurrent layer's outputs, followed by the gradients of their sum.
func recurrence(t *testing.T, precision nn.Precision, stepwise bool) []float32 {
	const times, rows, width, hidden = 3, 2, 5, 4
	layer := nn.NewLinear(nn.NewScope(1), width+hidden, hidden)
	program := nn.NewProgram(xlatest.CPU(t).In(precision), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		y := layer.Recur(p, in[0], in[1], graph.Tanh)
		if outputs := []*nn.Node{in[1]}; stepwise {
			for i, now := range graph.Split(in[0], 0, times) {
				outputs = append(outputs, graph.Tanh(layer.Forward(p, graph.Concatenate([]*nn.Node{graph.Squeeze(now, 0), outputs[i]}, -1))))
			}
			y = graph.Stack(outputs[1:], 0)
		}
		all := append(graph.Gradient(graph.ReduceAllSum(graph.Sin(y)), in[0], in[1], p.Value(layer.Weight), p.Value(layer.Bias)), y)
		for i := range all {
			all[i] = graph.Reshape(all[i], -1)
		}
		return []*nn.Node{graph.Concatenate(all, 0)}
	})
	defer program.Close()
	values, err := program.Floats(nn.NewTensor(xlatest.Normal(1, times*rows*width), times, rows, width), nn.NewTensor(xlatest.Normal(2, rows*hidden), rows, hidden))
	require.NoError(t, err)
	return values
}

func TestRecurAndBFloat16AgreeWithPlainProducts(t *testing.T) {
	want := recurrence(t, nn.Float32, true)
	require.InDeltaSlice(t, want, recurrence(t, nn.Float32, false), 1e-5)
	for _, stepwise := range []bool{false, true} {
		rounded := recurrence(t, nn.BFloat16, stepwise)
		require.InDeltaSlice(t, want, rounded, 0.05)
		require.NotEqual(t, recurrence(t, nn.Float32, stepwise), rounded)
	}
}

func TestTryNamesTheCodeAtFault(t *testing.T) {
	_, err := nn.NewProgram(xlatest.CPU(t), func(_ *nn.Pass, in []*nn.Node) []*nn.Node {
		return []*nn.Node{graph.Reshape(in[0], 7)}
	}).Floats(nn.NewTensor([]float32{1, 2}, 2))
	require.Regexp(t, `^cannot build or run the model in nn_test.TestTryNames\S+ \(product_test.go:\d+\): [^\n]+$`, err.Error())
}
