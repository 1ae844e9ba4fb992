package lab

import (
	"context"
	"errors"
	"slices"

	"github.com/caplab/caplab/internal/picture"
	"github.com/caplab/caplab/internal/search"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
)

// An evaluation keeps so many thumbnails, of at most this side: about 300 KB.
const (
	sampleCount   = 24
	thumbnailSide = 224
)

// samples pictures images spread evenly over a split, which are the same for every run on it.
func (m *model) samples(ctx context.Context, data corpus, images []dataset.Image, items []score.Item) (samples []results.Sample, err error) {
	searcher, count := search.New(m.device, m.Model, m.settings.Search), min(sampleCount, len(images))
	defer searcher.Close()
	for n := range count {
		i := n * len(images) / count
		img, err := picture.Decode(images[i].Path)
		if err != nil {
			continue // precomputed features need no image
		}
		sample := results.Sample{Image: images[i].ID, Width: 1, Height: 1}
		if sample.Thumbnail, err = picture.Thumbnail(img, thumbnailSide); err != nil {
			return nil, err
		}
		if e := data.source.readings()[0].encoder; e != nil {
			sample.Width, sample.Height = e.Field(img.Bounds())
		}
		if err := m.addAttention(ctx, searcher, data, images[i], items[i].Caption, &sample); err != nil {
			return nil, err
		}
		samples = append(samples, sample)
	}
	return samples, nil
}

func (m *model) addAttention(ctx context.Context, searcher *search.Searcher, data corpus, image dataset.Image, caption string, sample *results.Sample) error {
	if side := gridSide(m.Sizes.Features.Cells); side == 0 || side*side != m.Sizes.Features.Cells {
		return nil
	}
	rows, err := data.source.rows(ctx, []dataset.Image{image})
	if err != nil {
		return err
	}
	words := m.vocabulary.Encode(caption)
	weights, err := searcher.Attention(rows, 0, words)
	if errors.Is(err, search.ErrNoAttention) {
		return nil
	}
	for i := range weights {
		sample.Words = append(sample.Words, m.vocabulary.Decode(words[i:i+1]))
	}
	sample.Attention = slices.Concat(weights...)
	return err
}
