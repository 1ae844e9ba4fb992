package nn_test

import (
	"slices"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model/gradient"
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

// flat joins nodes into one vector.
func flat(nodes ...*nn.Node) *nn.Node {
	for i := range nodes {
		nodes[i] = graph.Reshape(nodes[i], -1)
	}
	return graph.Concatenate(nodes, 0)
}

// A width of 256 takes another way through XLA, and so do more than 64 rows.
func TestWideProductsAndTheirGradientsMatchPlainOnes(t *testing.T) {
	const width = 256
	weight := nn.NewScope(1).Param("weight", nn.Uniform(0.06), width, width)
	plain := func(_ *nn.Pass, x, w *nn.Node) *nn.Node { return graph.Einsum("ri,oi->ro", x, w) }
	for _, rows := range []int{1, 64, 65} {
		results := func(project func(p *nn.Pass, x, w *nn.Node) *nn.Node) []float32 {
			program := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
				x, w := in[0], p.Value(weight) // each is an operand more than once
				y := graph.Add(project(p, graph.Tanh(project(p, x, w)), w), graph.Cos(project(p, x, w)))
				return []*nn.Node{flat(append(graph.Gradient(graph.ReduceAllSum(graph.Sin(y)), x, w), y)...)}
			})
			defer program.Close()
			values, err := program.Floats(nn.NewTensor(xlatest.Normal(1, rows*width), rows, width))
			require.NoError(t, err)
			return values
		}
		require.InDeltaSlice(t, results(plain), results((*nn.Pass).Project), 1e-4, "%d rows", rows)
	}
}

func TestHeadByHeadMatchesSeparateLayers(t *testing.T) {
	const heads = 2
	scope := nn.NewScope(1)
	first := nn.Linear{Weight: scope.Param("a", nn.Uniform(1), 4, 4), Bias: scope.Param("bias", nn.Uniform(1), 4)}
	second := nn.Linear{Weight: scope.Param("b", nn.Uniform(1), 6, 4)}
	both := func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		cut := func(l nn.Linear) *nn.Node { return graph.Reshape(l.Forward(p, in[0]), 2, 3, heads, -1) }
		apart := graph.Concatenate([]*nn.Node{cut(first), cut(second)}, -1)
		return []*nn.Node{flat(apart, nn.HeadByHead(p, in[0], heads, first, second))}
	}
	for _, program := range []*nn.Program{nn.NewProgram(xlatest.CPU(t), both), nn.NewPredictor(xlatest.CPU(t), both)} {
		values, err := program.Floats(nn.NewTensor(xlatest.Normal(1, 24), 2, 3, 4))
		program.Close()
		require.NoError(t, err)
		require.InDeltaSlice(t, values[:60], values[60:], 1e-5)
	}
}

func TestSplitsGradientMatchesFiniteDifferences(t *testing.T) {
	xlatest.CheckGradients(t, func(in []*nn.Node) *nn.Node {
		parts := gradient.Split(in[0], 1, 3) // the middle one is not used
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
		gradients := graph.Gradient(graph.ReduceAllSum(graph.Sin(y)), in[0], in[1], p.Value(layer.Weight), p.Value(layer.Bias))
		return []*nn.Node{flat(append(gradients, y)...)}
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

// New values soon get an address that old ones had, which a kernel must not take for them.
func TestAProductSeesEveryNewWeight(t *testing.T) {
	const rows = 64
	for _, size := range []int{128, 256, 512} {
		weight := nn.NewScope(0).Param("weight", nn.Constant(0), size, size)
		predictor := nn.NewPredictor(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node { return []*nn.Node{p.Apply(in[0], weight)} })
		for value := range 8 {
			weight.Set(slices.Repeat([]float32{float32(value)}, size*size))
			got, err := predictor.Floats(nn.NewTensor(slices.Repeat([]float32{1}, rows*size), rows, size))
			require.NoError(t, err)
			require.Equal(t, float32(value*size), got[0], "size %d, value %d", size, value)
		}
		predictor.Close()
	}
}
