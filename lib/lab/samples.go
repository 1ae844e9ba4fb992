package lab

import (
	"context"
	"image"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
)

// An evaluation keeps so many thumbnails, of at most this side: about 300 KB.
const (
	sampleCount   = 24
	thumbnailSide = 224
)

// A sample is one that an evaluation will store, with what it is made from.
type sample struct {
	*results.Sample
	image   dataset.Image
	bounds  image.Rectangle
	caption string
}

// takeSamples pictures images spread evenly over a split, which are the same for every run on it.
func takeSamples(ctx context.Context, model predictor, images []dataset.Image, items []score.Item) (stored []results.Sample, err error) {
	var samples []sample
	count := min(sampleCount, len(images))
	for n := range count {
		i := n * len(images) / count
		img, err := imagefile.Decode(images[i].Path)
		if err != nil {
			continue // precomputed features need no image
		}
		thumbnail, err := imagefile.Thumbnail(img, thumbnailSide)
		if err != nil {
			return nil, err
		}
		samples = append(samples, sample{&results.Sample{Image: images[i].ID, Thumbnail: thumbnail, Width: 1, Height: 1}, images[i], img.Bounds(), items[i].Caption})
	}
	if model, ok := model.(attender); ok {
		err = model.attend(ctx, samples)
	}
	for _, s := range samples {
		stored = append(stored, *s.Sample)
	}
	return stored, err
}
