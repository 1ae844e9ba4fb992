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

	square := shapes.Make(dtypes.Int32, queries, s.Time)
	visible := graph.LessOrEqual(graph.MulScalar(graph.Iota(g, square, 1), queries/s.Time), graph.Iota(g, square, 0))
	if cache != nil {
		key, value, visible = cache.Append(key, value)
	}
	scores := graph.Einsum("bhqd,bhkd->bhqk", query, key)
	scores = graph.Add(scores, nn.Along(scores, penalty(visible)))

	var mixed *nn.Node
	if prompt == nil {
		mixed = graph.Einsum("bhqk,bhkd->bhqd", graph.Softmax(scores, -1), value)
	} else {
		mixed = a.withPrompt(s, query, scores, value, prompt[0], prompt[1])
	}
	mixed = graph.Transpose(graph.Reshape(mixed, captions, a.kvHeads, s.Time, -1), 1, 2) // [images·captions, time, kvHeads, group·size]
	return a.out.forward(p, s.Pack(graph.Reshape(mixed, captions, s.Time, -1)), s.adapter), own
}

// withPrompt is one softmax over a caption's own scores and those for its image's
// prompt, whose keys and values, [images, kvHeads, length, size], all its captions share.
func (a attention) withPrompt(s span, query, ownScores, ownValues, keys, values *nn.Node) *nn.Node {
	queries := nn.Dims(query)[2]
	byImage := func(x *nn.Node) *nn.Node { // to [images, kvHeads, captions·queries, ...]
		return graph.Reshape(graph.Transpose(graph.Reshape(x, s.Images, s.Captions, a.kvHeads, -1), 1, 2), s.Images, a.kvHeads, s.Captions*queries, -1)
	}
	positions := graph.Iota(query.Graph(), shapes.Make(dtypes.Float32, s.Images, 1, 1, nn.Dims(keys)[2]), 3)
	scores := graph.Add(graph.Einsum("bhqd,bhkd->bhqk", byImage(query), keys), penalty(graph.LessThan(positions, graph.Reshape(s.promptLengths, -1, 1, 1, 1))))

	byCaption := func(x *nn.Node) *nn.Node { // the inverse
		return graph.Reshape(graph.Transpose(graph.Reshape(x, s.Images, a.kvHeads, s.Captions, -1), 1, 2), s.Images*s.Captions, a.kvHeads, queries, -1)
	}
	highest := func(x *nn.Node) *nn.Node { return graph.ReduceAndKeep(x, graph.ReduceMax, -1) }
	total := func(x *nn.Node) *nn.Node { return graph.ReduceAndKeep(x, graph.ReduceSum, -1) }
	top := graph.StopGradient(graph.Max(highest(ownScores), byCaption(highest(scores))))
	own, shared := graph.Exp(graph.Sub(ownScores, top)), graph.Exp(graph.Sub(scores, byImage(top)))
	mixed := graph.Add(graph.Einsum("bhqk,bhkd->bhqd", own, ownValues), byCaption(graph.Einsum("bhqk,bhkd->bhqd", shared, values)))
	return graph.Div(mixed, graph.Add(total(own), byCaption(total(shared))))
}

// penalty is what is added to the scores, so that those which are not visible get no weight.
func penalty(visible *nn.Node) *nn.Node {
	g := visible.Graph()
	return graph.Where(visible, graph.ScalarZero(g, dtypes.Float32), graph.Scalar(g, dtypes.Float32, -1e9))
}
