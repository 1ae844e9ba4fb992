package infer

import (
	"context"
	"math"
	"slices"

	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/search"
)

// A Gaze is where the decoder looked to choose one word.
type Gaze struct {
	Word string `json:"word"`
	// Weights sum to one. They are rows from the top of the square that the
	// encoder saw, which for some encoders is a crop from the image's centre.
	Weights [][]float32 `json:"weights"`
}

// Gazes returns where the decoder looks for each word of an image's caption, or [search.ErrNoAttention].
func (e *Engine) Gazes(ctx context.Context, r model.Request, caption string) (gazes []Gaze, err error) {
	n := e.attentive()
	if n == nil {
		return nil, search.ErrNoAttention
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	inputs, err := n.model.Inputs(ctx, []model.Request{r}, nil)
	if err != nil {
		return nil, err
	}
	t := n.model.Net.Tokenizer
	words := t.Encode(caption)
	weights, err := n.searcher.Attention(inputs, words)
	for i, cells := range weights {
		gazes = append(gazes, Gaze{Word: t.Decode(words[i : i+1]), Weights: slices.Collect(slices.Chunk(cells, n.gridSide()))})
	}
	return gazes, err
}

// attentive returns the engine's network, if it has one whose features have a square grid.
func (e *Engine) attentive() *network {
	if n, ok := e.writer.(network); ok && n.gridSide() > 0 {
		return &n
	}
	return nil
}

func (n network) gridSide() int {
	cells := n.model.Net.Sizes.Features.Cells
	if side := int(math.Sqrt(float64(cells))); side*side == cells {
		return side
	}
	return 0
}
