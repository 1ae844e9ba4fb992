package vision

import (
	"cmp"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/nn"
)

// plainAssign is [merging.assign] for one image, by sorting. It returns each token's place.
func plainAssign(m merging, keys [][]float32) []float32 {
	vector := func(i int) blas32.Vector { return blas32.Vector{N: len(keys[i]), Inc: 1, Data: keys[i]} }
	cosine := func(a, b int) float32 {
		return blas32.Dot(vector(a), vector(b)) / blas32.Nrm2(vector(a)) / blas32.Nrm2(vector(b))
	}
	nearest, others := map[int]int{}, []int{}
	for i := range keys {
		if !slices.Contains(m.targets, int32(i)) {
			nearest[i] = int(slices.MaxFunc(m.targets, func(a, b int32) int { return cmp.Compare(cosine(i, int(a)), cosine(i, int(b))) }))
			others = append(others, i)
		}
	}
	slices.SortStableFunc(others, func(a, b int) int { return cmp.Compare(cosine(b, nearest[b]), cosine(a, nearest[a])) })
	joining, places, next := others[:len(keys)-m.left], make([]float32, len(keys)), float32(0)
	for i := range keys {
		if !slices.Contains(joining, i) {
			places[i] = next
			next++
		}
	}
	for _, i := range joining {
		places[i] = places[nearest[i]]
	}
	return places
}

func TestTheTokensMostLikeATargetJoinIt(t *testing.T) {
	const width = 6
	tokens := 8 * 8
	for _, m := range mergings(8) {
		program := nn.NewProgram(xlatest.CPU(t), func(_ *nn.Pass, in []*nn.Node) []*nn.Node {
			to := m.assign(in[0])
			return []*nn.Node{graph.ReduceSum(graph.Mul(to, graph.Iota(to.Graph(), to.Shape(), 2)), 2)}
		})
		for seed := range uint64(10) {
			// The second image is of one colour, so that every likeness is a tie.
			varied, flat := xlatest.Normal(seed, tokens*width), slices.Repeat([]float32{1, 0, 0, 0, 0, 0}, tokens)
			places, err := program.Floats(nn.NewTensor(slices.Concat(varied, flat), 2, tokens, width))
			require.NoError(t, err)
			require.Equal(t, plainAssign(m, slices.Collect(slices.Chunk(varied, width))), places[:tokens])
			require.Equal(t, plainAssign(m, slices.Collect(slices.Chunk(flat, width))), places[tokens:])
		}
		tokens = m.left
	}
}

func TestMergingTokensThatAreTheSameChangesNothing(t *testing.T) {
	const side, width = 8, 6
	c, scope := vitConfig{Width: width, FeedForward: 4, Heads: 2, Activation: "gelu", Epsilon: 1e-6}, nn.NewScope(1)
	blocks := make([]vitBlock, 7)
	for i := range blocks {
		blocks[i] = c.block(scope.At("layers", i), clipNames)
	}
	program := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		whole := in[0]
		for _, b := range blocks {
			whole = b.layer(p, whole)
		}
		return []*nn.Node{graph.Stack([]*nn.Node{whole, merged(blocks, side)(p, in[0])}, 0)}
	})
	sky, ground := xlatest.Normal(1, width), xlatest.Normal(2, width)
	both, err := program.Floats(nn.NewTensor(slices.Concat(slices.Repeat(sky, 2*side), slices.Repeat(ground, 6*side)), 1, side*side, width))
	require.NoError(t, err)
	require.InDeltaSlice(t, both[:len(both)/2], both[len(both)/2:], 1e-4)
}
