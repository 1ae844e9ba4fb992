package smolvlm

import (
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/packing"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// llama is the language model of Touvron et al. (2023), as a decoder. Its memory
// is the length of each image's prompt, and then each block's keys and values for
// that prompt. Its state is each block's KV cache for the caption.
type llama struct {
	llamaConfig
	positions int // of a caption
	opening   int // the tokens with which every prompt begins

	embeddings *nn.Param
	blocks     []block
	norm       rmsNorm
	head       projection
	// fromAnswer says that the adapter leaves the prompt alone.
	fromAnswer bool
}

type block struct {
	attentionNorm, mlpNorm rmsNorm
	attention              attention
	gate, up, down         projection
}

func newLlama(c llamaConfig, w *weights, positions, opening int) *llama {
	l := &llama{
		llamaConfig: c, positions: positions, opening: opening,
		embeddings: w.tensor(textModel+"embed_tokens.weight", c.Vocabulary, c.Width),
		norm:       rmsNorm{w.tensor(textModel+"norm.weight", c.Width), c.Epsilon},
		fromAnswer: w.lora.From == experiment.FromAnswer,
	}
	for i := range c.Layers {
		at := fmt.Sprintf("%slayers.%d.", textModel, i)
		l.blocks = append(l.blocks, block{
			attentionNorm: rmsNorm{w.tensor(at+"input_layernorm.weight", c.Width), c.Epsilon},
			attention: attention{
				query:   w.projection(at+"self_attn.q_proj", c.Width, c.Heads*c.HeadSize),
				key:     w.projection(at+"self_attn.k_proj", c.Width, c.KVHeads*c.HeadSize),
				value:   w.projection(at+"self_attn.v_proj", c.Width, c.KVHeads*c.HeadSize),
				out:     w.projection(at+"self_attn.o_proj", c.Heads*c.HeadSize, c.Width),
				kvHeads: c.KVHeads, size: c.HeadSize,
			},
			mlpNorm: rmsNorm{w.tensor(at+"post_attention_layernorm.weight", c.Width), c.Epsilon},
			gate:    w.projection(at+"mlp.gate_proj", c.Width, c.FeedForward),
			up:      w.projection(at+"mlp.up_proj", c.Width, c.FeedForward),
			down:    w.projection(at+"mlp.down_proj", c.FeedForward, c.Width),
		})
	}
	l.head = w.plain("lm_head", c.Width, c.Vocabulary)
	return l
}

// forward takes and returns x as [tokens, width], and also returns the tokens' keys and values.
func (b block) forward(p *nn.Pass, x *nn.Node, s span, prompt decoder.Memory, cache *nn.KVCache) (*nn.Node, decoder.Memory) {
	seen, own := b.attention.forward(p, b.attentionNorm.forward(p, x), s, prompt, cache)
	x = graph.Add(x, seen)
	return graph.Add(x, b.mlp(p, b.mlpNorm.forward(p, x), s.adapter)), own
}

// mlp is SwiGLU (Shazeer, 2020).
func (b block) mlp(p *nn.Pass, x *nn.Node, adapter adaptation) *nn.Node {
	gate := b.gate.forward(p, x, adapter)
	return b.down.forward(p, graph.Mul(graph.Mul(gate, graph.Sigmoid(gate)), b.up.forward(p, x, adapter)), adapter)
}

// prepare reads each image's prompt, unless its row is that reading already.
// No token sees those after it, so its padding needs no mask here.
func (l *llama) prepare(p *nn.Pass, batch captioner.Batch) decoder.Memory {
	g, tokens, lengths := batch.Rows.Graph(), batch.Prompts, graph.ConvertDType(batch.PromptLengths, dtypes.Float32)
	adapter := beside
	switch {
	case batch.Rows.DType() == dtypes.Float16:
		return l.unpackMemory(batch.Rows, lengths)
	case l.fromAnswer:
		adapter = leftOut
	case batch.Searched:
		adapter = added
	}
	pictured := graph.Reshape(graph.SliceAxis(batch.Rows, 1, graph.AxisRangeToEnd(vision.TilingValues)), -1, l.Width) // [images·count, width]
	count := nn.Dims(pictured)[0] / nn.Dims(tokens)[0]

	// A token below zero is one of the image's own.
	firsts := graph.MulScalar(graph.Iota(g, tokens.Shape(), 0), count)
	seen := graph.Gather(pictured, graph.InsertAxes(graph.Add(firsts, graph.MaxScalar(graph.AddScalar(graph.Neg(tokens), -1), 0)), -1))
	x := graph.Where(graph.LessThan(tokens, graph.ZerosLike(tokens)), seen, nn.Embed(p, l.embeddings, graph.MaxScalar(tokens, 0)))

	var packed packing.Packing
	if batch.Searched {
		packed = packing.SharingStart(g, nn.Dims(tokens)[0], nn.Dims(tokens)[1], l.opening)
	}
	s := l.newSpan(packed.Of(graph.InsertAxes(tokens, 1)), graph.ZerosLike(lengths), nn.Dims(tokens)[1], adapter)
	x, memory := s.Pack(x), decoder.Memory{lengths}
	for _, b := range l.blocks {
		var own decoder.Memory
		x, own = b.forward(p, x, s, nil, nil)
		memory = append(memory, own...)
	}
	return memory
}

func (l *llama) Forward(p *nn.Pass, memory decoder.Memory, tokens *nn.Node) decoder.Output {
	hidden := l.ForwardPacked(p, memory, tokens, packing.Packing{}).Hidden
	return decoder.Output{Hidden: graph.Reshape(hidden, append(slices.Clone(nn.Dims(tokens)), l.Width)...)}
}

// ForwardPacked is Forward for the tokens that are not padding, as one list.
func (l *llama) ForwardPacked(p *nn.Pass, memory decoder.Memory, tokens *nn.Node, packed packing.Packing) decoder.Output {
	s := l.newSpan(packed.Of(tokens), memory[0], l.last(memory), beside)
	return decoder.Output{Hidden: l.answer(p, memory, tokens, s, make([]*nn.KVCache, l.Layers))}
}

func (l *llama) Start(_ *nn.Pass, memory decoder.Memory, beams int) decoder.State {
	return nn.EmptyCaches(memory[0], l.Layers, beams, l.KVHeads, l.positions, l.HeadSize)
}

func (l *llama) Step(p *nn.Pass, memory decoder.Memory, state decoder.State, tokens, position *nn.Node) (decoder.Output, decoder.State) {
	caches := nn.Caches(state, position)
	s := l.newSpan(packing.Packing{}.Of(graph.InsertAxes(tokens, -1)), graph.Add(memory[0], graph.ConvertDType(position, dtypes.Float32)), l.last(memory), added)
	hidden := l.answer(p, memory, tokens, s, caches)
	return decoder.Output{Hidden: graph.Reshape(hidden, s.Images, s.Captions, l.Width)}, nn.CacheState(caches)
}

// last is the highest position that a caption can reach after the prompts in memory.
func (l *llama) last(memory decoder.Memory) int { return nn.Dims(memory[1])[2] + l.positions }

// answer runs the blocks over a caption's tokens, which also see their image's prompt.
func (l *llama) answer(p *nn.Pass, memory decoder.Memory, tokens *nn.Node, s span, caches []*nn.KVCache) *nn.Node {
	x, prompts := s.Pack(nn.Embed(p, l.embeddings, tokens)), slices.Collect(slices.Chunk(memory[1:], 2))
	s.promptLengths = memory[0]
	for i, b := range l.blocks {
		x, _ = b.forward(p, x, s, prompts[i], caches[i])
	}
	return l.norm.forward(p, x)
}

func (l *llama) Logits(p *nn.Pass, hidden *nn.Node) *nn.Node {
	return l.head.forward(p, hidden, leftOut)
}

// rmsNorm scales the last axis to a root mean square of one (Zhang and Sennrich, 2019).
type rmsNorm struct {
	weight  *nn.Param
	epsilon float64
}

func (n rmsNorm) forward(p *nn.Pass, x *nn.Node) *nn.Node {
	meanSquare := graph.ReduceAndKeep(graph.Square(x), graph.ReduceMean, -1)
	return graph.Mul(graph.Mul(x, graph.Reciprocal(graph.Sqrt(graph.AddScalar(meanSquare, n.epsilon)))), nn.Along(x, p.Value(n.weight)))
}
