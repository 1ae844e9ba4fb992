package decoder

import (
	"cmp"
	"math"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

func init() { Register(experiment.DefaultTransformer(), newTransformer) }

const normEpsilon = 1e-5

// transformer is the decoder of Vaswani et al. (2017). What it attends to is a
// token for the pooled vector, followed by one for each cell of the grid.
//
// Its memory is each layer's keys and values for those tokens, and its state is
// each layer's keys and values for the words so far.
type transformer struct {
	experiment.Transformer
	sizes Sizes

	pooled, cell nn.Linear
	cellPlaces   *nn.Param
	imageNorm    nn.LayerNorm

	embeddings *nn.Param
	wordPlaces *nn.Param // nil where they are sinusoidal
	layers     []transformerLayer
	finalNorm  nn.LayerNorm
	output     nn.Linear
}

type transformerLayer struct {
	self, cross                   attention
	up, down                      nn.Linear
	selfNorm, crossNorm, feedNorm nn.LayerNorm
}

type attention struct{ query, key, value, out nn.Linear }

func newTransformer(s nn.Scope, o experiment.Transformer, sizes Sizes) (Decoder, error) {
	t := &transformer{Transformer: o, sizes: sizes}
	small := nn.Normal(0.02) // keeps the first logits of a tied output near zero
	table, outer := small, nn.NewLinear
	if o.InitRange > 0 {
		table = nn.Uniform(o.InitRange)
		outer = func(s nn.Scope, in, out int) nn.Linear { return nn.NewLinearFrom(s, table, in, out) }
	}
	t.pooled = outer(s.In("pooled"), sizes.Features.Pooled, o.Width)
	if t.hasGrid() {
		t.cell = outer(s.In("cell"), sizes.Features.Width, o.Width)
		// On the scale of the cells themselves, so that place counts from the start.
		t.cellPlaces = s.Param("cell_places", nn.Normal(0.2), sizes.Features.Cells, o.Width)
	}
	t.embeddings = s.Param("embeddings", table, sizes.Vocabulary, o.Width)
	if o.Positions == "learned" {
		t.wordPlaces = s.Param("word_places", small, sizes.Positions, o.Width)
	}
	for i := range o.Layers {
		t.layers = append(t.layers, t.newLayer(s.At("layers", i)))
	}
	if o.Norm == "pre" {
		t.imageNorm = nn.NewLayerNorm(s.In("image_norm"), o.Width, normEpsilon)
		t.finalNorm = nn.NewLayerNorm(s.In("final_norm"), o.Width, normEpsilon)
	}
	if o.Tied {
		t.output = nn.Linear{Weight: t.embeddings, Bias: s.Param("output.bias", nn.Constant(0), sizes.Vocabulary)}
	} else {
		t.output = outer(s.In("output"), o.Width, sizes.Vocabulary)
	}
	return t, nil
}

func (t *transformer) newLayer(s nn.Scope) transformerLayer {
	square := func(name string) nn.Linear { return nn.NewLinear(s.In(name), t.Width, t.Width) }
	norm := func(name string) nn.LayerNorm { return nn.NewLayerNorm(s.In(name), t.Width, normEpsilon) }
	inner := cmp.Or(t.FeedForward, 4*t.Width)
	layer := transformerLayer{
		self:  attention{square("self.query"), square("self.key"), square("self.value"), square("self.out")},
		cross: attention{value: square("cross.value"), out: square("cross.out")},
		up:    nn.NewLinear(s.In("up"), t.Width, inner),
		down:  nn.NewLinear(s.In("down"), inner, t.Width),

		selfNorm: norm("self_norm"), feedNorm: norm("feed_norm"),
	}
	if t.hasGrid() || t.Norm == "post" { // before the block, it would serve only the queries
		layer.crossNorm = norm("cross_norm")
	}
	if t.hasGrid() {
		layer.cross.query, layer.cross.key = square("cross.query"), square("cross.key")
	}
	return layer
}

func (t *transformer) hasGrid() bool { return t.sizes.Features.Cells > 0 }

func (t *transformer) Prepare(p *nn.Pass, image encoder.Features) (memory Memory) {
	tokens := graph.InsertAxes(t.pooled.Forward(p, p.Dropout(image.Pooled, t.FeatureDropout)), 1) // [images, 1, width]
	if t.hasGrid() {
		cells := t.cell.Forward(p, p.Dropout(image.Grid, t.FeatureDropout))
		cells = graph.Add(cells, nn.Along(cells, p.Value(t.cellPlaces)))
		tokens = graph.Concatenate([]*nn.Node{tokens, cells}, 1) // [images, 1+cells, width]
	}
	if t.Norm == "pre" {
		tokens = t.imageNorm.Forward(p, tokens)
	}
	for _, layer := range t.layers {
		values := layer.cross.value.Forward(p, tokens)
		if t.hasGrid() {
			memory = append(memory, nn.SplitHeads(layer.cross.key.Forward(p, tokens), t.Heads), nn.SplitHeads(values, t.Heads))
		} else {
			// Attention over one token always gives that token, whatever the query.
			memory = append(memory, layer.cross.out.Forward(p, values))
		}
	}
	return memory
}

func (t *transformer) Forward(p *nn.Pass, memory Memory, words *nn.Node) Output {
	hidden, looked := t.readWhole(p, memory, words, Packing{})
	return shapeOutput(hidden, looked, nn.Dims(words)...)
}

func (t *transformer) forwardPacked(p *nn.Pass, memory Memory, words *nn.Node, packing Packing) *nn.Node {
	hidden, _ := t.readWhole(p, memory, words, packing)
	return hidden
}

func (t *transformer) readWhole(p *nn.Pass, memory Memory, words *nn.Node, packing Packing) (hidden, looked *nn.Node) {
	time := nn.Dims(words)[2]
	places := graph.SliceAxis(t.places(p, words.Graph()), 0, graph.AxisRangeFromStart(time))
	earlier := graph.LowerTriangular(words.Graph(), time)
	return t.read(p, memory, words, places, earlier, packing, func(_ int, fresh *nn.Node) *nn.Node { return fresh })
}

func (t *transformer) Start(_ *nn.Pass, memory Memory, beams int) (state State) {
	cache := shapes.Make(dtypes.Float32, nn.Dims(memory[0])[0], beams, t.Heads, t.sizes.Positions, t.Width/t.Heads)
	for range 2 * len(t.layers) {
		state = append(state, graph.Zeros(memory[0].Graph(), cache))
	}
	return state
}

func (t *transformer) Step(p *nn.Pass, memory Memory, state State, words, position *nn.Node) (Output, State) {
	g := words.Graph()
	zero := graph.ScalarZero(g, dtypes.Int32)
	place := graph.DynamicSlice(t.places(p, g), []*nn.Node{position, zero}, []int{1, t.Width})
	earlier := graph.LessOrEqual(graph.Iota(g, shapes.Make(dtypes.Int32, t.sizes.Positions), 0), position)
	next := make(State, len(state))
	hidden, looked := t.read(p, memory, graph.InsertAxes(words, -1), place, earlier, Packing{}, func(slot int, fresh *nn.Node) *nn.Node {
		// XLA makes fewer copies of the cache for this than for a dynamic update.
		dims := nn.Dims(state[slot]) // images, beams, heads, positions, width/heads
		here := graph.Equal(graph.Iota(g, shapes.Make(dtypes.Int32, dims...), 3), position)
		fresh = graph.Reshape(fresh, dims[0], dims[1], dims[2], 1, dims[4])
		next[slot] = graph.Where(here, graph.BroadcastToDims(fresh, dims...), state[slot])
		return graph.Reshape(next[slot], -1, dims[2], dims[3], dims[4])
	})
	return shapeOutput(hidden, looked, nn.Dims(words)...), next
}

func (t *transformer) Logits(p *nn.Pass, hidden *nn.Node) *nn.Node {
	return t.output.Forward(p, hidden)
}

// read runs the layers over words, [images, captions, time]. It returns their
// hidden states, [words, width], and the last layer's attention to the image.
// Only attention sees the padding. recall is given each layer's keys and then
// its values for these words, and returns them with those of any words before.
func (t *transformer) read(p *nn.Pass, memory Memory, words, places, visible *nn.Node, k Packing, recall func(slot int, fresh *nn.Node) *nn.Node) (x, looked *nn.Node) {
	images, captions, time := nn.Dims(words)[0], nn.Dims(words)[1], nn.Dims(words)[2]
	x = nn.Embed(p, t.embeddings, words) // [images, captions, time, width]
	if t.wordPlaces == nil {
		x = graph.MulScalar(x, math.Sqrt(float64(t.Width)))
	}
	x = p.Dropout(k.pack(graph.Add(x, nn.Along(x, places))), t.Dropout) // [words, width]

	for i, layer := range t.layers {
		x = t.residual(p, layer.selfNorm, x, func(x *nn.Node) *nn.Node {
			all := nn.HeadByHead(p, x, t.Heads, layer.self.query, layer.self.key, layer.self.value)
			mixed := nn.SelfAttend(p, k.unpack(all, images*captions, time), t.Heads, visible, t.Dropout, func(key, value *nn.Node) (_, _ *nn.Node) {
				return recall(2*i, key), recall(2*i+1, value)
			})
			return layer.self.out.Forward(p, k.pack(mixed))
		})
		x = t.residual(p, layer.crossNorm, x, func(x *nn.Node) (mixed *nn.Node) {
			if !t.hasGrid() {
				return k.pack(graph.BroadcastToDims(memory[i], images, captions*time, t.Width))
			}
			// All of an image's words query it together.
			queries := nn.SplitHeads(k.unpack(layer.cross.query.Forward(p, x), images, captions*time), t.Heads)
			mixed, looked = nn.Attend(p, queries, memory[2*i], memory[2*i+1], nil, t.Dropout)
			return layer.cross.out.Forward(p, k.pack(mixed))
		})
		x = t.residual(p, layer.feedNorm, x, func(x *nn.Node) *nn.Node {
			activate := nn.GELU
			if t.Activation == "relu" {
				activate = nn.ReLU
			}
			return layer.down.Forward(p, p.Dropout(activate(layer.up.Forward(p, x)), t.Dropout))
		})
	}
	if t.Norm == "pre" {
		x = t.finalNorm.Forward(p, x)
	}
	return x, looked
}

// shapeOutput gives what read returned the dimensions of its words.
func shapeOutput(hidden, looked *nn.Node, dims ...int) Output {
	dims = append(slices.Clip(dims), -1)
	out := Output{Hidden: graph.Reshape(hidden, dims...)}
	if looked != nil {
		// The last layer's weights, over all heads, without the pooled token's.
		cells := graph.SliceAxis(graph.ReduceSum(looked, 1), 2, graph.AxisRangeToEnd(1))
		out.Attention = graph.Reshape(graph.Div(cells, graph.ReduceAndKeep(cells, graph.ReduceSum, -1)), dims...)
	}
	return out
}

func (t *transformer) residual(p *nn.Pass, norm nn.LayerNorm, x *nn.Node, block func(*nn.Node) *nn.Node) *nn.Node {
	switch {
	case norm == nn.LayerNorm{}:
		return graph.Add(x, p.Dropout(block(x), t.Dropout))
	case t.Norm == "post":
		return norm.Forward(p, graph.Add(x, p.Dropout(block(x), t.Dropout)))
	}
	return graph.Add(x, p.Dropout(block(norm.Forward(p, x)), t.Dropout))
}

// places returns what is added to the word at each position, [positions, width].
func (t *transformer) places(p *nn.Pass, g *graph.Graph) *nn.Node {
	if t.wordPlaces != nil {
		return p.Value(t.wordPlaces)
	}
	table := make([][]float32, t.sizes.Positions)
	for position := range table {
		for i := range t.Width {
			angle := float64(position) / math.Pow(10000, float64(i-i%2)/float64(t.Width))
			table[position] = append(table[position], float32(math.Sin(angle+float64(i%2)*math.Pi/2)))
		}
	}
	return graph.Const(g, table)
}
