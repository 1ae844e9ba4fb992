package nn_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model/gradient"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/nn"
)

// Products with zero to two axes of each role, in any order on either side.
func TestProductGradientsMatchFiniteDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 25 {
		batch, contracted := random.IntN(3), random.IntN(3)
		shared := make([]int, batch+contracted)
		for i := range shared {
			shared[i] = 2 + random.IntN(5)/4 // mostly alike, so that a wrong transposition keeps its shape
		}
		var dims, batchAxes, contractedAxes [2][]int
		for side := range dims {
			order := random.Perm(max(1, len(shared)+random.IntN(3)))
			dims[side] = make([]int, len(order))
			for role, axis := range order {
				if dims[side][axis] = 2; role < len(shared) {
					dims[side][axis] = shared[role]
				}
			}
			batchAxes[side], contractedAxes[side] = order[:batch], order[batch:len(shared)]
		}
		t.Run(fmt.Sprint(dims, batchAxes, contractedAxes), func(t *testing.T) {
			xlatest.CheckGradients(t, func(in []*nn.Node) *nn.Node {
				return graph.DotGeneral(in[0], contractedAxes[0], batchAxes[0], in[1], contractedAxes[1], batchAxes[1])
			}, dims[0], dims[1])
		})
	}
}

func TestProductGradientIsTwoProducts(t *testing.T) {
	products := 0
	_, err := nn.NewProgram(xlatest.CPU(t), func(_ *nn.Pass, in []*nn.Node) []*nn.Node {
		gradients := graph.Gradient(graph.ReduceAllSum(graph.MatMul(in[0], in[1])), in...)
		for _, node := range in[0].Graph().Nodes() {
			if node.Type() == graph.NodeTypeDotGeneral {
				products++
			}
		}
		return gradients
	}).Digest(nn.NewTensor(make([]float32, 6), 2, 3), nn.NewTensor(make([]float32, 12), 3, 4))
	require.NoError(t, err)
	require.Equal(t, 3, products)
}

func TestAttentionGradientsMatchFiniteDifferences(t *testing.T) {
	xlatest.CheckGradients(t, func(in []*nn.Node) *nn.Node {
		visible := graph.LowerTriangular(in[0].Graph(), 3)
		mixed, _ := nn.Attend(new(nn.Pass), nn.SplitHeads(in[0], 2), nn.SplitHeads(in[1], 2), nn.SplitHeads(in[2], 2), visible, 0)
		return nn.GELU(mixed)
	}, []int{2, 3, 4}, []int{2, 3, 4}, []int{2, 3, 4})
}

func TestReordersGradientMatchesFiniteDifferences(t *testing.T) {
	xlatest.CheckGradients(t, func(in []*nn.Node) *nn.Node {
		// Rows 0 and 2 are left out, and the last row of the result is filler that nothing reads.
		index := graph.Const(in[0].Graph(), [][]int32{{3}, {1}, {4}, {1}})
		inverse := graph.Const(in[0].Graph(), [][]int32{{0}, {1}, {3}, {0}, {2}})
		return graph.Sin(graph.SliceAxis(gradient.Reorder(in[0], index, inverse), 0, graph.AxisRangeFromStart(3)))
	}, []int{5, 2})
}
