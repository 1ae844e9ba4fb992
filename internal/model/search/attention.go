package search

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/lib/nn"
)

// ErrNoAttention is why [Searcher.Attention] fails for a model that does not attend to a grid.
var ErrNoAttention = errors.New("this model has no attention to show: that takes encoder.grid above 0, and the transformer or attention-lstm decoder")

// Attention returns, for each word of a caption of the first image,
// the weights over the grid's cells with which the decoder chose it.
func (s *Searcher) Attention(inputs captioner.Inputs, caption []int32) ([][]float32, error) {
	cells := s.model.Sizes.Features.Cells
	if cells == 0 {
		return nil, ErrNoAttention
	}
	batch, err := inputs.Tensors(1)
	if err != nil {
		return nil, err
	}
	// Padding to the longest caption means that this compiles once.
	words := make([]int32, s.model.Sizes.Positions)
	copy(words, append([]int32{s.model.Tokenizer.Special().Start}, caption...))
	weights, err := s.attend.Floats(append(batch, nn.NewTensor(words, 1, 1, len(words)))...)
	if err != nil {
		return nil, err
	}
	if len(weights) != len(words)*cells {
		return nil, ErrNoAttention
	}
	return slices.Collect(slices.Chunk(weights[:min(len(caption), len(words))*cells], cells)), nil
}

// attentionProgram takes an image and a caption to the attention weights, or to a scalar where the decoder has none.
func attentionProgram(device *nn.Device, model *captioner.Model) *nn.Program {
	return nn.NewProgram(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		batch, words := model.Take(inputs)
		attention := model.Decoder.Forward(p, model.Prepare(p, batch), words[0]).Attention
		return []*nn.Node{cmp.Or(attention, graph.Const(inputs[0].Graph(), float32(0)))}
	}).Named("attention")
}
