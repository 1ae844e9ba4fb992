package search

import (
	"errors"
	"slices"

	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/nn"
)

// ErrNoAttention is why [Searcher.Attention] fails for a model that does not attend to a grid.
var ErrNoAttention = errors.New("this model has no attention to show: that takes encoder.grid above 0, and the transformer or attention-lstm decoder")

// Attention returns, for each word of a caption of the image at a position in
// rows, the weights over the grid's cells with which the decoder chose it.
func (s *Searcher) Attention(rows *encoder.Rows, position int, caption []int32) ([][]float32, error) {
	row, err := rows.Batch(position, 1)
	if err != nil {
		return nil, err
	}
	// Padding to the longest caption means that this compiles once.
	words := make([]int32, s.sizes.Positions)
	copy(words, append([]int32{tokenizer.Begin}, caption...))
	weights, err := s.look.Floats(row, nn.NewTensor(words, 1, 1, len(words)))
	if err != nil {
		return nil, err
	}
	if s.blind {
		return nil, ErrNoAttention
	}
	cells := s.sizes.Features.Cells
	return slices.Collect(slices.Chunk(weights[:min(len(caption), len(words))*cells], cells)), nil
}
