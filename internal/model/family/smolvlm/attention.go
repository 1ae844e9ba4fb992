package smolvlm

import (
	"math"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/caplab/caplab/internal/model/gradient"
	"github.com/caplab/caplab/internal/model/packing"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/nn"
)

// A span is the tokens that go through the blocks together: a prompt, captions, or one step of a search.
type span struct {
	packing.Batch
	cos, sin      *nn.Node // of each token's rotary angles, [tokens, 1, size/2]
	adapter       adaptation
	promptLengths *nn.Node // [images, 1]; nil for the prompt itself
}

// newSpan numbers each image's tokens from its first position, [images, 1]. None is past the last.
func (l *llama) newSpan(batch packing.Batch, first *nn.Node, last int, adapter adaptation) span {
	g, half := first.Graph(), l.HeadSize/2
	// XLA would work out a cosine again for each head of each block, so they come from a table.
	cosines, sines := make([]float32, (last+1)*half), make([]float32, (last+1)*half)
	for i := range cosines {
		angle := float32(i/half) * float32(math.Pow(l.Theta, -float64(i%half)/float64(half)))
		sine, cosine := math.Sincos(float64(angle))
		cosines[i], sines[i] = float32(cosine), float32(sine)
	}
	times := graph.Iota(g, shapes.Make(dtypes.Float32, batch.Images, batch.Captions, batch.Time, 1), 2)
	positions := graph.StopGradient(graph.ConvertDType(batch.Pack(graph.Add(times, graph.Reshape(first, -1, 1, 1, 1))), dtypes.Int32)) // [tokens, 1]
	lookUp := func(table []float32) *nn.Node {
		return graph.Gather(graph.Reshape(graph.Const(g, table), -1, 1, half), positions)
	}
	return span{Batch: batch, adapter: adapter, cos: lookUp(cosines), sin: lookUp(sines)}
}

// rotate gives x, [tokens, heads·size], its rotary positions (Su et al., 2021).
func (s span) rotate(x *nn.Node) *nn.Node {
	halves := gradient.Split(graph.Reshape(x, nn.Dims(x)[0], -1, 2*nn.Dims(s.cos)[2]), 2, 2)
	return graph.ReshapeWithShape(graph.Concatenate([]*nn.Node{
		graph.Sub(graph.Mul(halves[0], s.cos), graph.Mul(halves[1], s.sin)),
		graph.Add(graph.Mul(halves[1], s.cos), graph.Mul(halves[0], s.sin)),
	}, 2), x.Shape())
}

// attention has grouped queries (Ainslie et al., 2023): several heads share each head of keys and values.
type attention struct {
	query, key, value, out projection
	kvHeads, size          int
}

// forward lets each token see itself, those before it and, if given, its image's
// prompt. It returns the output, [tokens, width], and the tokens' own keys and values.
func (a attention) forward(p *nn.Pass, x *nn.Node, s span, prompt decoder.Memory, cache *nn.KVCache) (*nn.Node, decoder.Memory) {
	g, captions := x.Graph(), s.Images*s.Captions
	// A group's heads lie along the time axis, as so many more queries.
	heads := func(x *nn.Node) *nn.Node {
		x = graph.Transpose(graph.Reshape(s.ByCaption(x), captions, s.Time, a.kvHeads, -1), 1, 2)
		return graph.Reshape(x, captions, a.kvHeads, -1, a.size) // [images·captions, kvHeads, time·group, size]
	}
	query := heads(graph.DivScalar(s.rotate(a.query.forward(p, x, s.adapter)), math.Sqrt(float64(a.size))))
	key, value := heads(s.rotate(a.key.forward(p, x, s.adapter))), heads(a.value.forward(p, x, s.adapter))
	own, queries := decoder.Memory{key, value}, nn.Dims(query)[2]

	over := func(keys, values, visible *nn.Node) source {
		scores := graph.Einsum("bhqd,bhkd->bhqk", query, keys)
		return source{graph.Add(scores, nn.Along(scores, penalty(visible))), func(w *nn.Node) *nn.Node { return graph.Einsum("bhqk,bhkd->bhqd", w, values) }}
	}
	var sources []source
	if cache == nil {
		square := shapes.Make(dtypes.Int32, queries, s.Time)
		sources = append(sources, over(key, value, graph.LessOrEqual(graph.MulScalar(graph.Iota(g, square, 1), queries/s.Time), graph.Iota(g, square, 0))))
	} else { // XLA would write the cache twice if it were read after the step's token is in it
		positions := nn.Dims(cache.Keys)[3]
		held := func(x *nn.Node) *nn.Node { return graph.Reshape(x, captions, a.kvHeads, positions, a.size) }
		earlier := over(held(cache.Keys), held(cache.Values), graph.LessThan(graph.Iota(g, shapes.Make(dtypes.Int32, positions), 0), cache.Position))
		sources = append(sources, earlier, source{graph.ReduceAndKeep(graph.Mul(query, key), graph.ReduceSum, -1), func(w *nn.Node) *nn.Node { return graph.Mul(w, value) }})
		cache.Append(key, value)
	}
	if prompt != nil {
		sources = append(sources, a.overPrompt(s, query, prompt[0], prompt[1]))
	}
	mixed := mix(sources)
	mixed = graph.Transpose(graph.Reshape(mixed, captions, a.kvHeads, s.Time, -1), 1, 2) // [images·captions, time, kvHeads, group·size]
	return a.out.forward(p, s.Pack(graph.Reshape(mixed, captions, s.Time, -1)), s.adapter), own
}

// A source is some of what a query can see: their scores, [images·captions, kvHeads, queries, keys],
// and what sums their values by weights of that shape.
type source struct {
	scores *nn.Node
	sum    func(weights *nn.Node) *nn.Node
}

// mix is one softmax over all the sources' scores, applied to their values.
func mix(sources []source) *nn.Node {
	across := func(join func(a, b *nn.Node) *nn.Node, of func(source) *nn.Node) *nn.Node {
		all := of(sources[0])
		for _, s := range sources[1:] {
			all = join(all, of(s))
		}
		return all
	}
	top := graph.StopGradient(across(graph.Max, func(s source) *nn.Node { return graph.ReduceAndKeep(s.scores, graph.ReduceMax, -1) }))
	weights := func(s source) *nn.Node { return graph.Exp(graph.Sub(s.scores, top)) }
	total := across(graph.Add, func(s source) *nn.Node { return graph.ReduceAndKeep(weights(s), graph.ReduceSum, -1) })
	return graph.Div(across(graph.Add, func(s source) *nn.Node { return s.sum(weights(s)) }), total)
}

// overPrompt is the source of an image's prompt, whose keys and values, [images, kvHeads, length, size], all its captions share.
func (a attention) overPrompt(s span, query, keys, values *nn.Node) source {
	queries := nn.Dims(query)[2]
	byImage := func(x *nn.Node) *nn.Node { // to [images, kvHeads, captions·queries, ...]
		return graph.Reshape(graph.Transpose(graph.Reshape(x, s.Images, s.Captions, a.kvHeads, -1), 1, 2), s.Images, a.kvHeads, s.Captions*queries, -1)
	}
	byCaption := func(x *nn.Node) *nn.Node { // the inverse
		return graph.Reshape(graph.Transpose(graph.Reshape(x, s.Images, a.kvHeads, s.Captions, -1), 1, 2), s.Images*s.Captions, a.kvHeads, queries, -1)
	}
	positions := graph.Iota(query.Graph(), shapes.Make(dtypes.Float32, s.Images, 1, 1, nn.Dims(keys)[2]), 3)
	scores := graph.Add(graph.Einsum("bhqd,bhkd->bhqk", byImage(query), keys), penalty(graph.LessThan(positions, graph.Reshape(s.promptLengths, -1, 1, 1, 1))))
	return source{byCaption(scores), func(w *nn.Node) *nn.Node { return byCaption(graph.Einsum("bhqk,bhkd->bhqd", byImage(w), values)) }}
}

// penalty is what is added to the scores, so that those which are not visible get no weight.
func penalty(visible *nn.Node) *nn.Node {
	g := visible.Graph()
	return graph.Where(visible, graph.ScalarZero(g, dtypes.Float32), graph.Scalar(g, dtypes.Float32, -1e9))
}
