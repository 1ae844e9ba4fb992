package lab

import (
	"context"
	"image"
	"math"
	"slices"
	"sync"

	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/search"
	"github.com/caplab/caplab/lib/track"
)

// A Captioner is a run loaded to caption new images. It compiles on first use,
// and keeps the code until it is closed. It is safe for concurrent use.
type Captioner struct {
	mu       sync.Mutex
	model    *model
	encoder  *encoder.Encoder
	searcher *search.Searcher
}

// Captioner loads a run. It needs the run's folder and its encoder, and not its data.
func (l Lab) Captioner(ctx context.Context, run *track.Run, options Options) (*Captioner, error) {
	s, err := l.open(run, options)
	if err != nil {
		return nil, err
	}
	if err := s.openDevice(ctx); err != nil {
		return nil, err
	}
	features, err := s.openEncoder(ctx)
	if err != nil {
		return nil, err
	}
	m, _, err := s.restore(features, options.Checkpoint)
	if err != nil {
		return nil, err
	}
	return &Captioner{model: m, encoder: features.encoder, searcher: search.New(m.device, m.Model, m.settings.Search)}, nil
}

// Caption returns a caption for each image.
func (c *Captioner) Caption(ctx context.Context, images ...image.Image) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rows, err := c.encoder.Encode(ctx, c.model.device, images)
	if err != nil {
		return nil, err
	}
	return c.model.caption(ctx, c.searcher, rows, nil)
}

// CaptionFiles returns a caption for each image file. Their features go
// through the cache.
func (c *Captioner) CaptionFiles(ctx context.Context, paths ...string) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rows, err := c.encoder.Cached(ctx, c.model.device, paths, c.model.status())
	if err != nil {
		return nil, err
	}
	return c.model.caption(ctx, c.searcher, rows, c.model.status())
}

// A Gaze is where the decoder looked to choose one word.
type Gaze struct {
	Word string `json:"word"`
	// Weights sum to one. They are rows from the top of the square that the
	// encoder saw, which for some encoders is a crop from the image's centre.
	Weights [][]float32 `json:"weights"`
}

// Attend captions an image, and returns a gaze for each word. The run must have
// a grid, and a decoder that attends to it.
func (c *Captioner) Attend(ctx context.Context, img image.Image) (caption string, gazes []Gaze, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rows, err := c.encoder.Encode(ctx, c.model.device, []image.Image{img})
	if err != nil {
		return "", nil, err
	}
	captions, err := c.searcher.Captions(ctx, rows, nil)
	if err != nil {
		return "", nil, err
	}
	words := captions[0]
	weights, err := c.searcher.Attention(rows, 0, words)
	for i, cells := range weights {
		side := int(math.Sqrt(float64(len(cells))))
		gazes = append(gazes, Gaze{c.model.vocabulary.Decode(words[i : i+1]), slices.Collect(slices.Chunk(cells, side))})
	}
	return c.model.vocabulary.Decode(words), gazes, err
}

// Close frees the weights and the compiled code. The captioner cannot be used after.
func (c *Captioner) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.searcher.Close()
	c.encoder.Close()
	c.model.close()
}
