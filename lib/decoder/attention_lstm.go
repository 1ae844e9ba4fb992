package decoder

import (
	"errors"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

func init() { Register(experiment.DefaultAttentionLSTM(), newAttentionLSTM) }

// attentionLSTM is a decoder after Xu et al. (2015): the LSTM, which before
// each word also reads a blend of the grid's cells, chosen by its hidden state.
// Its memory adds the cells' keys and values to the LSTM's.
type attentionLSTM struct {
	lstm
	cell, key, query nn.Linear
	cellPositions    *nn.Param
	cellNorm         nn.LayerNorm
}

func newAttentionLSTM(s nn.Scope, o experiment.AttentionLSTM, sizes Sizes) (Decoder, error) {
	if sizes.Features.Cells == 0 {
		return nil, errors.New("decoder attention-lstm needs a grid to attend to; set encoder.grid, such as to 4")
	}
	return attentionLSTM{
		lstm:          newLSTM(s, experiment.LSTM{Embedding: o.Embedding, Hidden: o.Hidden, Dropout: o.Dropout}, sizes, o.Attention),
		cell:          nn.NewLinear(s.In("cell"), sizes.Features.Width, o.Attention),
		cellPositions: s.Param("cell_places", nn.Normal(0.02), sizes.Features.Cells, o.Attention),
		cellNorm:      nn.NewLayerNorm(s.In("cell_norm"), o.Attention, normEpsilon),
		key:           nn.NewLinear(s.In("key"), o.Attention, o.Attention),
		query:         nn.NewLinear(s.In("query"), o.Hidden, o.Attention),
	}, nil
}

func (a attentionLSTM) Prepare(p *nn.Pass, image encoder.Features) Memory {
	cells := a.cell.Forward(p, image.Grid) // [images, cells, attention]
	cells = a.cellNorm.Forward(p, graph.Add(cells, nn.Along(cells, p.Value(a.cellPositions))))
	return append(a.lstm.Prepare(p, image), nn.SplitHeads(a.key.Forward(p, cells), 1), nn.SplitHeads(cells, 1))
}

func (a attentionLSTM) Forward(p *nn.Pass, memory Memory, words *nn.Node) Output {
	return Unroll(p, a, memory, words)
}

func (a attentionLSTM) Step(p *nn.Pass, memory Memory, state State, words, _ *nn.Node) (Output, State) {
	// An image's beams are its queries.
	seen, weights := nn.Attend(p, nn.SplitHeads(a.query.Forward(p, state[0]), 1), memory[1], memory[2], nil, 0)
	state = a.advance(p, state, a.embed(p, words), p.Dropout(seen, a.Dropout))
	return Output{Hidden: state[0], Attention: graph.Squeeze(weights, 1)}, state
}
