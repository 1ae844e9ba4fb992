// Package xlatest gives tests the real XLA on the CPU. It stands apart from
// testenv so that tests which need no device do not link GoMLX.
package xlatest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/tensors"
	"github.com/stretchr/testify/require"

	_ "github.com/caplab/caplab/lib/allocator" // as the command line has it
	"github.com/caplab/caplab/lib/nn"
)

// CPU opens the CPU plugin, and installs it if need be.
func CPU(t testing.TB) *nn.Device {
	t.Helper()
	device, err := nn.Open(t.Context(), "cpu", nil)
	require.NoError(t, err)
	return device
}

// Normal returns count seeded draws from the standard normal distribution.
func Normal(seed uint64, count int) []float32 {
	random := rand.New(rand.NewPCG(seed, 0))
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

// CheckGradients compares the gradient of f, with respect to every element of
// random inputs of the given dimensions, with central differences in float64.
func CheckGradients(t testing.TB, f func(inputs []*nn.Node) *nn.Node, dims ...[]int) {
	t.Helper()
	program := nn.NewProgram(CPU(t), func(_ *nn.Pass, inputs []*nn.Node) []*nn.Node {
		y := f(inputs)
		// Each output gets a weight of its own, so that no mix-up of axes cancels out.
		loss := graph.ReduceAllSum(graph.Mul(y, graph.Sin(graph.OnePlus(graph.IotaFull(y.Graph(), y.Shape())))))
		require.Equal(t, dtypes.Float64, loss.DType())
		return append([]*nn.Node{loss}, graph.Gradient(loss, inputs...)...)
	})
	defer program.Close()
	random := rand.New(rand.NewPCG(7, 7))
	values := make([][]float64, len(dims))
	for i := range dims {
		size := 1
		for _, dim := range dims[i] {
			size *= dim
		}
		for range size {
			values[i] = append(values[i], random.NormFloat64())
		}
	}
	run := func() (results [][]float64) {
		inputs := make([]*nn.Tensor, len(dims))
		for i := range dims {
			inputs[i] = tensors.FromFlatDataAndDimensions(values[i], dims[i]...)
		}
		outputs, err := program.Run(inputs...)
		require.NoError(t, err)
		for _, output := range outputs {
			results = append(results, tensors.MustCopyFlatData[float64](output))
		}
		nn.Free(slices.Concat(inputs, outputs)...)
		return results
	}
	const step = 1e-5
	gradients := run()[1:]
	for i := range values {
		for j, value := range values[i] {
			values[i][j] = value + step
			above := run()[0][0]
			values[i][j] = value - step
			below := run()[0][0]
			values[i][j] = value
			require.InDelta(t, (above-below)/(2*step), gradients[i][j], 1e-6, "input %d, element %d", i, j)
		}
	}
}
