package lab

import (
	"context"
	"errors"
	"fmt"

	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/nn"
)

// A source supplies the features of a data set's images.
type source interface {
	// identify sets each image's hash, and drops those that have no features.
	identify(ctx context.Context, data *dataset.Dataset) error
	tail(scope nn.Scope) encoder.Tail
	// sample returns rows of the right form, without encoding anything.
	sample(images []dataset.Image) (*encoder.Rows, error)
	rows(ctx context.Context, images []dataset.Image) (*encoder.Rows, error)
	// pin is nil where the encoder is not known.
	pin() *encoder.Pin
}

// encoded features come from the images, through the cache.
type encoded struct {
	*session
	encoder *encoder.Encoder
}

func (s *session) openEncoder(ctx context.Context) (encoded, error) {
	e, err := encoder.Open(ctx, s.settings.Encoder, s.status())
	return encoded{s, e}, err
}

func (e encoded) identify(ctx context.Context, data *dataset.Dataset) error {
	if data.Images[0].Path == "" {
		return fmt.Errorf("found none of the images, such as %s; name their folder with data.images", data.Images[0].ID)
	}
	return data.Verify(ctx, e.status())
}

func (e encoded) tail(scope nn.Scope) encoder.Tail { return e.encoder.Tail(scope) }

func (e encoded) sample([]dataset.Image) (*encoder.Rows, error) { return e.encoder.Blank(), nil }

func (e encoded) rows(ctx context.Context, images []dataset.Image) (*encoder.Rows, error) {
	defer e.encoder.Close() // its weights would only crowd the training
	paths := make([]string, len(images))
	for i, image := range images {
		paths[i] = image.Path
	}
	return e.encoder.Cached(ctx, e.device, paths, e.status())
}

func (e encoded) pin() *encoder.Pin { return new(e.encoder.Pin()) }

// precomputed features come from the user's files.
type precomputed struct {
	features    *encoder.Precomputed
	standardize bool
}

func (p precomputed) identify(_ context.Context, data *dataset.Dataset) error {
	faults := map[string]string{}
	for i, image := range data.Images {
		var err error
		if data.Images[i].Hash, err = p.features.Hash(image.ID); err != nil {
			faults[image.ID] = err.Error()
		}
	}
	data.Drop(func(image dataset.Image) string { return faults[image.ID] })
	return nil
}

func (p precomputed) tail(scope nn.Scope) encoder.Tail {
	return encoder.NewFrozenTail(scope, p.features.Shape(), p.standardize)
}

func (p precomputed) sample(images []dataset.Image) (*encoder.Rows, error) {
	return p.features.Rows([]string{images[0].ID})
}

func (p precomputed) rows(_ context.Context, images []dataset.Image) (*encoder.Rows, error) {
	ids := make([]string, len(images))
	for i, image := range images {
		ids[i] = image.ID
	}
	return p.features.Rows(ids)
}

func (precomputed) pin() *encoder.Pin { return nil }

func (s *session) openSource(ctx context.Context) (source, error) {
	if s.settings.Data.Features == "" {
		return s.openEncoder(ctx)
	}
	features, err := encoder.OpenPrecomputed(ctx, s.settings.Data.Features)
	if err != nil {
		return nil, err
	}
	if s.settings.Encoder.Tune > 0 {
		return nil, errors.New("encoder.tune needs the images, and cannot be used with data.features")
	}
	if s.settings.Encoder.Grid > 0 && features.Shape().Cells == 0 {
		s.say("the precomputed features have no grid, so encoder.grid is 0")
	}
	s.settings.Encoder.Grid = 0
	return precomputed{features, s.settings.Encoder.Standardize}, nil
}
