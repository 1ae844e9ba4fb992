package nn_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/nlpodyssey/safetensors"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/nn"
)

func TestDropout(t *testing.T) {
	const size, rate = 20_000, 0.25
	program := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		idle := p.Dropout(in[0], rate)
		p.Train(in[1])
		return []*nn.Node{graph.Stack([]*nn.Node{idle, p.Dropout(in[0], rate), p.Dropout(in[0], rate)}, 0)}
	})
	ones := slices.Repeat([]float32{1}, size)
	run := func(noise uint32) [][]float32 {
		values, err := program.Floats(nn.NewTensor(ones, size), nn.NewTensor([]uint32{noise}))
		require.NoError(t, err)
		return slices.Collect(slices.Chunk(values, size))
	}
	bothDropped := func(a, b []float32) (share float64) {
		for i := range a {
			if a[i] == 0 && b[i] == 0 {
				share += 1.0 / size
			}
		}
		return share
	}
	first, next := run(1), run(2)
	require.Equal(t, ones, first[0], "outside training it does nothing")
	require.Equal(t, first, run(1))
	require.InDelta(t, 1/(1-rate), slices.Max(first[1]), 1e-6)
	require.InDelta(t, rate, bothDropped(first[1], first[1]), 0.01)
	require.InDelta(t, rate*rate, bothDropped(first[1], first[2]), 0.01, "two layers are independent")
	require.InDelta(t, rate*rate, bothDropped(first[1], next[1]), 0.01, "two steps are independent")
	require.InDelta(t, rate*rate, bothDropped(first[1][1:], first[1]), 0.01, "neighbours are independent")
}

func TestProgramTakesAnyNumberOfShapesAndUpdatesParameters(t *testing.T) {
	total := nn.NewScope(0).Param("total", nn.Constant(0))
	program := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		p.Update(total, graph.Add(p.Value(total), graph.ReduceAllSum(in[0])))
		return []*nn.Node{graph.Neg(in[0])}
	})
	defer program.Close()
	for size := 1; size <= 34; size++ {
		_, err := program.Floats(nn.NewTensor(slices.Repeat([]float32{1}, size), size))
		require.NoError(t, err)
	}
	require.Equal(t, []float32{34 * 35 / 2}, total.Floats())
}

func TestAMistakeInAModelIsOneLine(t *testing.T) {
	layer := nn.NewLinear(nn.NewScope(0), 3, 2)
	_, err := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		return []*nn.Node{layer.Forward(p, in[0])}
	}).Floats(nn.NewTensor(make([]float32, 4), 1, 4))
	require.ErrorContains(t, err, "cannot build or run the model")
	require.NotContains(t, err.Error(), "\n")
}

func TestDigestSeesLargeConstantsAndFirstValues(t *testing.T) {
	digest := func(last float32, init nn.Init) string {
		weight := nn.NewScope(0).Param("weight", init, 1000)
		sum, err := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
			return []*nn.Node{graph.Mul(p.Value(weight), graph.Const(in[0].Graph(), append(make([]float32, 999), last)))}
		}).Digest(nn.NewTensor([]float32{0}))
		require.NoError(t, err)
		return sum
	}
	require.Equal(t, digest(1, nn.Normal(1)), digest(1, nn.Normal(1)))
	require.NotEqual(t, digest(1, nn.Normal(1)), digest(2, nn.Normal(1)))
	require.NotEqual(t, digest(1, nn.Normal(1)), digest(1, nn.Normal(2)))
}

func TestSaveAndLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "weights.safetensors")
	saved := nn.NewScope(1)
	weight := nn.NewLinear(saved.In("layer"), 3, 2).Weight
	require.NoError(t, saved.Save(path, map[string]string{"note": "kept"}))

	inner := nn.NewScope(2).In("elsewhere")
	copied := nn.NewLinear(inner.In("layer"), 3, 2).Weight
	require.NotEqual(t, weight.Floats(), copied.Floats())
	notes, err := inner.Load(path)
	require.NoError(t, err)
	require.Equal(t, weight.Floats(), copied.Floats())
	require.Equal(t, "kept", notes["note"])

	wider := nn.NewScope(0)
	nn.NewLinear(wider.In("layer"), 4, 2)
	_, err = wider.Load(path)
	require.ErrorContains(t, err, "layer.weight is [2 3], and the model needs [2 4]")

	_, err = saved.Load(testenv.Write(t, t.TempDir(), "none.safetensors", ""))
	require.ErrorContains(t, err, "none.safetensors is empty")

	content, err := os.ReadFile(path)
	require.NoError(t, err)
	for size := 0; size < len(content); size += 7 {
		_, err = saved.Load(testenv.Write(t, t.TempDir(), "cut.safetensors", content[:size]))
		require.ErrorContains(t, err, "cut.safetensors")
	}
}

func TestLoadWidensHalfPrecision(t *testing.T) {
	for dtype, data := range map[safetensors.DType][]byte{safetensors.F16: {0x00, 0x3e, 0x00, 0xc0}, safetensors.BF16: {0xc0, 0x3f, 0x00, 0xc0}} {
		view, err := safetensors.NewTensorView(dtype, []uint64{2}, data)
		require.NoError(t, err)
		content, err := safetensors.Serialize(map[string]safetensors.TensorView{"x": view}, nil)
		require.NoError(t, err)
		scope := nn.NewScope(0)
		x := scope.Param("x", nn.Constant(0), 2)
		_, err = scope.Load(testenv.Write(t, t.TempDir(), "half.safetensors", content))
		require.NoError(t, err)
		require.Equal(t, []float32{1.5, -2}, x.Floats(), dtype)
	}
}

func TestAPluginGivenByPathReportsItsKind(t *testing.T) {
	link := filepath.Join(t.TempDir(), "mine.so")
	require.NoError(t, os.Symlink(xlatest.CPU(t).Plugin(), link))
	device, err := nn.Open(t.Context(), link, nil)
	require.NoError(t, err)
	require.Equal(t, "cpu", device.Kind())

	_, err = nn.Open(t.Context(), testenv.Write(t, t.TempDir(), "junk.so", "junk"), nil)
	require.ErrorContains(t, err, "cannot start the XLA plugin")
}
