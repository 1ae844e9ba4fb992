package decoder

import (
	"math"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/packing"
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

	pooled, cell  nn.Linear
	cellPositions *nn.Param
	imageNorm     nn.LayerNorm

	embeddings    *nn.Param
	wordPositions *nn.Param // nil where they are sinusoidal
	blocks        []block
	finalNorm     nn.LayerNorm
	output        nn.Linear
}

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
		// On the scale of the cells themselves, so that position counts from the start.
		t.cellPositions = s.Param("cell_places", nn.Normal(0.2), sizes.Features.Cells, o.Width)
	}
	t.embeddings = s.Param("embeddings", table, sizes.Vocabulary, o.Width)
	if o.Positions == "learned" {
		t.wordPositions = s.Param("word_places", small, sizes.Positions, o.Width)
	}
	for i := range o.Layers {
		t.blocks = append(t.blocks, newBlock(s.At("layers", i), o, t.hasGrid()))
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

func (t *transformer) hasGrid() bool { return t.sizes.Features.Cells > 0 }

func (t *transformer) Prepare(p *nn.Pass, image encoder.Features) (memory Memory) {
	tokens := graph.InsertAxes(t.pooled.Forward(p, p.Dropout(image.Pooled, t.FeatureDropout)), 1) // [images, 1, width]
	if t.hasGrid() {
		cells := t.cell.Forward(p, p.Dropout(image.Grid, t.FeatureDropout))
		cells = graph.Add(cells, nn.Along(cells, p.Value(t.cellPositions)))
		tokens = graph.Concatenate([]*nn.Node{tokens, cells}, 1) // [images, 1+cells, width]
	}
	if t.Norm == "pre" {
		tokens = t.imageNorm.Forward(p, tokens)
	}
	for _, b := range t.blocks {
		memory = append(memory, b.cross.prepare(p, tokens)...)
	}
	return memory
}

func (t *transformer) Forward(p *nn.Pass, memory Memory, words *nn.Node) Output {
	return t.ForwardPacked(p, memory, words, packing.Packing{}).withAxes(nn.Dims(words))
}

// ForwardPacked is Forward for the words that are not padding, as one list.
func (t *transformer) ForwardPacked(p *nn.Pass, memory Memory, words *nn.Node, packed packing.Packing) Output {
	positions := graph.SliceAxis(t.positions(p, words.Graph()), 0, graph.AxisRangeFromStart(nn.Dims(words)[2]))
	return t.decode(p, memory, words, positions, packed, make([]*nn.KVCache, len(t.blocks)))
}

func (t *transformer) Start(_ *nn.Pass, memory Memory, beams int) State {
	return nn.EmptyCaches(memory[0], len(t.blocks), beams, t.Heads, t.sizes.Positions, t.Width/t.Heads)
}

func (t *transformer) Step(p *nn.Pass, memory Memory, state State, words, position *nn.Node) (Output, State) {
	g, caches := words.Graph(), nn.Caches(state, position)
	current := graph.DynamicSlice(t.positions(p, g), []*nn.Node{position, graph.ScalarZero(g, dtypes.Int32)}, []int{1, t.Width})
	out := t.decode(p, memory, graph.InsertAxes(words, -1), current, packing.Packing{}, caches)
	return out.withAxes(nn.Dims(words)), nn.CacheState(caches)
}

func (t *transformer) Logits(p *nn.Pass, hidden *nn.Node) *nn.Node {
	return t.output.Forward(p, hidden)
}

// decode runs the blocks over words, [images, captions, time]. Its hidden states
// are [words, width], and its attention is the last block's.
func (t *transformer) decode(p *nn.Pass, memory Memory, words, positions *nn.Node, packed packing.Packing, caches []*nn.KVCache) (out Output) {
	x := nn.Embed(p, t.embeddings, words) // [images, captions, time, width]
	if t.wordPositions == nil {
		x = graph.MulScalar(x, math.Sqrt(float64(t.Width)))
	}
	batch := packed.Of(words)
	x = p.Dropout(batch.Pack(graph.Add(x, nn.Along(x, positions))), t.Dropout) // [words, width]

	var weights *nn.Node
	images := slices.Collect(slices.Chunk(memory, len(memory)/len(t.blocks)))
	for i, b := range t.blocks {
		x, weights = b.forward(p, batch, x, images[i], caches[i])
	}
	if t.Norm == "pre" {
		x = t.finalNorm.Forward(p, x)
	}
	if out.Hidden = x; weights != nil { // over all heads, without the pooled token's
		cells := graph.SliceAxis(graph.ReduceSum(weights, 1), 2, graph.AxisRangeToEnd(1))
		out.Attention = graph.Div(cells, graph.ReduceAndKeep(cells, graph.ReduceSum, -1))
	}
	return out
}

// withAxes gives a flat output the leading axes of the words that it is for.
func (o Output) withAxes(dims []int) Output {
	dims = append(slices.Clip(dims), -1)
	if o.Hidden = graph.Reshape(o.Hidden, dims...); o.Attention != nil {
		o.Attention = graph.Reshape(o.Attention, dims...)
	}
	return o
}

// positions returns what is added to the word at each position, [positions, width].
func (t *transformer) positions(p *nn.Pass, g *graph.Graph) *nn.Node {
	if t.wordPositions != nil {
		return p.Value(t.wordPositions)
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
