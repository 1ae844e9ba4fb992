package nn

import (
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
)

// A KVCache holds one layer's keys and values for the tokens that a search has
// read, so that each step computes only those of its own token.
type KVCache struct {
	Keys, Values *Node // [images, beams, heads, positions, size]
	Position     *Node // of the step's token, an int32 scalar
}

// EmptyCaches returns the state of so many layers' caches before any token, for
// the images on the first axis of like.
func EmptyCaches(like *Node, layers, beams, heads, positions, size int) []*Node {
	zeros := graph.Zeros(like.Graph(), shapes.Make(dtypes.Float32, Dims(like)[0], beams, heads, positions, size))
	return slices.Repeat([]*Node{zeros}, 2*layers)
}

// Caches returns each layer's cache in a decoder's state, for the step at position.
func Caches(state []*Node, position *Node) (caches []*KVCache) {
	for pair := range slices.Chunk(state, 2) {
		caches = append(caches, &KVCache{pair[0], pair[1], position})
	}
	return caches
}

// CacheState is the inverse of [Caches].
func CacheState(caches []*KVCache) (state []*Node) {
	for _, cache := range caches {
		state = append(state, cache.Keys, cache.Values)
	}
	return state
}

// Append stores the step's key and value, [images·beams, heads, 1, size]. It
// returns all of them, [images·beams, heads, positions, size], and which positions are filled.
func (c *KVCache) Append(key, value *Node) (keys, values, filled *Node) {
	g, dims := key.Graph(), Dims(c.Keys)
	// XLA makes fewer copies of the cache for this than for a dynamic update.
	here := graph.Equal(graph.Iota(g, shapes.Make(dtypes.Int32, dims...), 3), c.Position)
	write := func(fresh, held *Node) *Node {
		return graph.Where(here, graph.BroadcastToDims(graph.Reshape(fresh, dims[0], dims[1], dims[2], 1, dims[4]), dims...), held)
	}
	c.Keys, c.Values = write(key, c.Keys), write(value, c.Values)
	filled = graph.LessOrEqual(graph.Iota(g, shapes.Make(dtypes.Int32, dims[3]), 0), c.Position)
	return graph.Reshape(c.Keys, -1, dims[2], dims[3], dims[4]), graph.Reshape(c.Values, -1, dims[2], dims[3], dims[4]), filled
}
