package vision

import (
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/caplab/caplab/lib/nn"
)

// mergeVersion is part of the pin of a tower that merges, and rises when it does so in another way.
const mergeVersion = 2

// A merging makes fewer tokens of those that are alike, before a block (Bolya et al., 2023).
type merging struct {
	block   int
	targets []int32 // the tokens that others may join
	left    int     // how many remain
}

// mergings halves a square of tokens before block 1, toward one of each 2×2. Before
// block 5 it leaves five eighths of those, toward every other one.
func mergings(side int) []merging {
	tokens := side * side
	first, second := merging{block: 1, left: tokens / 2}, merging{block: 5, left: tokens * 5 / 16}
	for i := range tokens {
		if i/side%2 == 0 && i%side%2 == 0 {
			first.targets = append(first.targets, int32(i))
		}
		if i < first.left && i%2 == 0 {
			second.targets = append(second.targets, int32(i))
		}
	}
	return []merging{first, second}
}

// assign sends the tokens that are most like a target to that one, by the cosine of their keys, [images, tokens, width].
// It returns which of those that are left each token becomes, as ones in [images, tokens, left]. They keep their order.
func (m merging) assign(keys *nn.Node) *nn.Node {
	g, images, tokens := keys.Graph(), nn.Dims(keys)[0], nn.Dims(keys)[1]
	ones := func(holds *nn.Node) *nn.Node { return graph.ConvertDType(holds, dtypes.Float32) }
	isTarget, choice := make([]float32, tokens), make([]float32, tokens*len(m.targets))
	for i, target := range m.targets {
		isTarget[target], choice[int(target)*len(m.targets)+i] = 1, 1
	}
	choose := graph.Reshape(graph.Const(g, choice), tokens, -1) // [tokens, targets]

	keys = graph.L2NormalizeWithEpsilon(keys, 1e-12, 2)
	cosines := graph.Einsum("itd,isd->its", keys, graph.Einsum("itd,ts->isd", keys, choose)) // [images, tokens, targets]
	likeness := graph.ReduceMax(cosines, 2)
	likeness = graph.Sub(likeness, graph.MulScalar(nn.Along(likeness, graph.Const(g, isTarget)), 4)) // so that a target joins none

	// Counting over all pairs gives ranks and places in shapes that are fixed, and with no sort.
	pairs := shapes.Make(dtypes.Int32, images, tokens, tokens)
	earlier := graph.LessThan(graph.Iota(g, pairs, 2), graph.Iota(g, pairs, 1))
	own, other := graph.InsertAxes(likeness, 2), graph.InsertAxes(likeness, 1)
	rank := graph.ReduceSum(ones(graph.LogicalOr(graph.GreaterThan(other, own), graph.LogicalAnd(graph.Equal(other, own), earlier))), 2)
	stays := graph.GreaterOrEqual(rank, graph.Scalar(g, dtypes.Float32, tokens-m.left))
	place := graph.ReduceSum(graph.Mul(ones(earlier), graph.InsertAxes(ones(stays), 1)), 2) // [images, tokens]

	nearest := graph.OneHot(graph.ArgMax(cosines, 2), len(m.targets), dtypes.Float32)
	joined := graph.ReduceSum(graph.Mul(nearest, graph.InsertAxes(graph.Einsum("it,ts->is", place, choose), 1)), 2)
	return graph.OneHot(graph.ConvertDType(graph.Where(stays, place, joined), dtypes.Int32), m.left, dtypes.Float32)
}

// merged runs blocks over a square of tokens, [images, side·side, width], of which it
// merges those that are alike. At the end each place takes a copy of its token.
func merged(blocks []vitBlock, side int) layer {
	return func(p *nn.Pass, x *nn.Node) *nn.Node {
		var sizes *nn.Node
		var assignments []*nn.Node
		pending := mergings(side)
		for i, b := range blocks {
			if len(pending) > 0 && pending[0].block == i {
				// The keys of this block leave the tower's output nearer to the full one's than those of the last block do.
				to := pending[0].assign(graph.ReduceMean(nn.SplitHeads(b.key.Forward(p, b.norm1.Forward(p, x)), b.heads), 1))
				weighted := to
				if sizes != nil {
					weighted = graph.Mul(to, graph.InsertAxes(sizes, 2))
				}
				sizes = graph.ReduceSum(weighted, 1)
				x = graph.Div(graph.Einsum("itl,itd->ild", weighted, x), graph.InsertAxes(sizes, 2))
				assignments, pending = append(assignments, to), pending[1:]
			}
			x = b.forward(p, x, sizes)
		}
		for _, to := range slices.Backward(assignments) {
			x = graph.Einsum("itl,ild->itd", to, x)
		}
		return x
	}
}
