package lab

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
)

// A predictor is all that an evaluation needs of a model.
type predictor interface {
	// predict returns a caption for each image.
	predict(ctx context.Context, images []dataset.Image) ([]string, error)
	// describe says how the images' captions are made. Its Decoding is equal where they must be the same.
	describe(ctx context.Context, images []dataset.Image) (results.Source, error)
}

// An attender is a predictor that can show where in an image it looked.
type attender interface {
	// attend completes each sample, given its image, that image's bounds and its caption.
	attend(ctx context.Context, samples []sample) error
}

// A checkpointPredictor is a model that holds a checkpoint's weights, and a search.
type checkpointPredictor struct {
	model      *model
	checkpoint train.Checkpoint
	search     experiment.Search
	features   featureSource
	runDir     string
	status     io.Writer
	prompt     *string // nil for the run's own
}

func (p checkpointPredictor) predict(ctx context.Context, images []dataset.Image) ([]string, error) {
	rows, err := p.features.rows(ctx, images)
	if err != nil {
		return nil, err
	}
	searcher, err := p.model.searcher(p.search, p.runDir)
	if err != nil {
		return nil, err
	}
	defer searcher.Close()
	return p.model.caption(ctx, searcher, rows, p.status)
}

func (p checkpointPredictor) describe(ctx context.Context, images []dataset.Image) (results.Source, error) {
	key, err := decodingKey(ctx, resultsVersion, p.checkpoint, p.search, images)
	if p.prompt != nil && err == nil {
		key, err = cache.Key([]string{key, *p.prompt})
	}
	return results.Source{Epoch: p.checkpoint.Epoch, Step: p.checkpoint.Step, Search: p.search, Prompt: p.prompt, Decoding: key}, err
}

func decodingKey(ctx context.Context, version int, checkpoint train.Checkpoint, search experiment.Search, images []dataset.Image) (string, error) {
	weights, err := cache.Hashes(ctx, checkpoint.Path)
	if err != nil {
		return "", err
	}
	content := make([][2]string, len(images))
	for i, image := range images {
		content[i] = [2]string{image.ID, image.Hash}
	}
	return cache.Key(struct {
		Version int
		Weights string
		Search  experiment.Search
		Images  [][2]string
	}{version, weights[0], search, content})
}

func (p checkpointPredictor) attend(ctx context.Context, samples []sample) error {
	searcher, err := p.model.searcher(experiment.Search{Beam: 1}, p.runDir)
	if err != nil {
		return err
	}
	defer searcher.Close()
	cells := p.model.net.Sizes.Features.Cells
	for _, s := range samples {
		if e := p.features.inputs()[0].encoder; e != nil {
			s.Width, s.Height = e.Field(s.bounds)
		}
		if side := gridSide(cells); side == 0 || side*side != cells {
			continue
		}
		rows, err := p.features.rows(ctx, []dataset.Image{s.image})
		if err != nil {
			return err
		}
		words := p.model.net.Tokenizer.Encode(s.caption)
		weights, err := searcher.Attention(rows, 0, words)
		if err != nil && !errors.Is(err, search.ErrNoAttention) {
			return err
		}
		for i := range weights {
			s.Words = append(s.Words, p.model.net.Tokenizer.Decode(words[i:i+1]))
		}
		s.Attention = slices.Concat(weights...)
	}
	return nil
}
