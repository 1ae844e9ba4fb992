package vision

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/nn"
)

// shrink averages [images, side·side, width] down to [images, grid·grid, width].
// Where grid does not divide side the windows overlap, as in PyTorch's
// adaptive pooling.
func shrink(regions *nn.Node, side, grid int) *nn.Node {
	if grid == side {
		return regions
	}
	window := func(cell int) (from, to int) { return cell * side / grid, ((cell+1)*side + grid - 1) / grid }
	weights := make([][]float32, grid*grid)
	for cell := range weights {
		weights[cell] = make([]float32, side*side)
		top, bottom := window(cell / grid)
		left, right := window(cell % grid)
		for y := top; y < bottom; y++ {
			for x := left; x < right; x++ {
				weights[cell][y*side+x] = 1 / float32((bottom-top)*(right-left))
			}
		}
	}
	return graph.Einsum("cr,brw->bcw", graph.Const(regions.Graph(), weights), regions)
}
