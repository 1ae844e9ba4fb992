package decoder

import (
	"math"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/gradient"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

func init() {
	Register(experiment.DefaultLSTM(), func(s nn.Scope, o experiment.LSTM, sizes Sizes) (Decoder, error) {
		return newLSTM(s, o, sizes, 0), nil
	})
}

// lstm is a decoder after Vinyals et al. (2015). The pooled vector becomes the
// first hidden state, which is its memory. Its state is the hidden state and the cell.
type lstm struct {
	experiment.LSTM
	image, first nn.Linear
	imageNorm    batchNorm
	embeddings   *nn.Param
	gates        nn.Linear // all four, from the input and the hidden state together
	output       nn.Linear
}

// newLSTM makes a cell that reads extra values beside each word.
func newLSTM(s nn.Scope, o experiment.LSTM, sizes Sizes, extra int) lstm {
	return lstm{
		LSTM:       o,
		image:      nn.NewLinear(s.In("image"), sizes.Features.Pooled, o.Embedding),
		imageNorm:  newBatchNorm(s.In("image_norm"), o.Embedding),
		first:      nn.NewLinear(s.In("first"), o.Embedding, o.Hidden),
		embeddings: s.Param("embeddings", nn.Normal(1), sizes.Vocabulary, o.Embedding),
		gates:      nn.NewLinearFrom(s.In("gates"), nn.Uniform(1/math.Sqrt(float64(o.Hidden))), o.Embedding+extra+o.Hidden, 4*o.Hidden),
		output:     nn.NewLinear(s.In("output"), o.Hidden, sizes.Vocabulary),
	}
}

func (l lstm) Prepare(p *nn.Pass, image encoder.Features) Memory {
	return Memory{graph.Tanh(l.first.Forward(p, l.imageNorm.forward(p, l.image.Forward(p, image.Pooled))))}
}

func (l lstm) Forward(p *nn.Pass, memory Memory, words *nn.Node) Output {
	images, captions, time := nn.Dims(words)[0], nn.Dims(words)[1], nn.Dims(words)[2]
	first := graph.Reshape(l.Start(p, memory, captions)[0], -1, l.Hidden)
	state := State{first, graph.ZerosLike(first)}
	inputs := l.embed(p, graph.Transpose(graph.Reshape(words, -1, time), 0, 1)) // [time, images·captions, embedding]
	hidden := l.gates.Recur(p, inputs, first, func(gates *nn.Node) *nn.Node {
		state = lstmCell(gates, state)
		return state[0]
	})
	return Output{Hidden: graph.Reshape(graph.Transpose(hidden, 0, 1), images, captions, time, l.Hidden)}
}

func (l lstm) Start(_ *nn.Pass, memory Memory, beams int) State {
	hidden := graph.BroadcastToDims(graph.InsertAxes(memory[0], 1), nn.Dims(memory[0])[0], beams, l.Hidden)
	return State{hidden, graph.ZerosLike(hidden)}
}

func (l lstm) Step(p *nn.Pass, _ Memory, state State, words, _ *nn.Node) (Output, State) {
	state = l.advance(p, state, l.embed(p, words))
	return Output{Hidden: state[0]}, state
}

func (l lstm) Logits(p *nn.Pass, hidden *nn.Node) *nn.Node {
	return l.output.Forward(p, p.Dropout(hidden, l.Dropout))
}

func (l lstm) embed(p *nn.Pass, words *nn.Node) *nn.Node {
	return p.Dropout(nn.Embed(p, l.embeddings, words), l.Dropout)
}

// advance is one step of the cell, over inputs of [images, beams, width].
func (l lstm) advance(p *nn.Pass, state State, inputs ...*nn.Node) State {
	return lstmCell(l.gates.Forward(p, graph.Concatenate(append(inputs, state[0]), -1)), state)
}

func lstmCell(all *nn.Node, state State) State {
	gates := gradient.Split(all, -1, 4)
	admit, keep, fresh, emit := graph.Sigmoid(gates[0]), graph.Sigmoid(gates[1]), graph.Tanh(gates[2]), graph.Sigmoid(gates[3])
	cell := graph.Add(graph.Mul(keep, state[1]), graph.Mul(admit, fresh))
	return State{graph.Mul(emit, graph.Tanh(cell)), cell}
}
