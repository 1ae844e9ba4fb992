package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A source supplies the features of a data set's images.
type source interface {
	// identify sets each image's hash, and drops those that have no features.
	identify(ctx context.Context, data *dataset.Dataset) error
	// readings has one for each member of an ensemble, and otherwise just one.
	readings() []reading
	// sample returns rows of the right form, without encoding anything.
	sample() (*encoder.Rows, error)
	rows(ctx context.Context, images []dataset.Image) (*encoder.Rows, error)
}

// A reading is how one network takes its features from a source's rows.
type reading struct {
	encoder  *encoder.Encoder // nil where it is not known
	tail     func(scope nn.Scope) encoder.Tail
	from, to int // its span of each row
}

func (r reading) pin() *encoder.Pin {
	if r.encoder == nil {
		return nil
	}
	return new(r.encoder.Pin())
}

// encoded features come from the images, through the cache. A row has what each
// encoder makes of an image, side by side.
type encoded struct {
	*session
	encoders []*encoder.Encoder
	parts    []reading
}

// openEncoders opens each of the networks' encoders once, however many share it.
func (s *session) openEncoders(ctx context.Context) (encoded, error) {
	e, width := encoded{session: s}, 0
	opened := map[experiment.Encoder]reading{}
	for _, network := range s.networks() {
		if _, ok := opened[network.Encoder]; !ok {
			one, err := encoder.Open(ctx, network.Encoder, s.status())
			if err != nil {
				return e, err
			}
			opened[network.Encoder] = reading{one, one.Tail, width, width + one.Blank().Width()}
			e.encoders, width = append(e.encoders, one), opened[network.Encoder].to
		}
		e.parts = append(e.parts, opened[network.Encoder])
	}
	return e, nil
}

func (e encoded) identify(ctx context.Context, data *dataset.Dataset) error {
	if data.Images[0].Path == "" {
		return fmt.Errorf("found none of the images, such as %s; name their folder with data.images", data.Images[0].ID)
	}
	return data.Verify(ctx, e.status())
}

func (e encoded) readings() []reading { return e.parts }

func (e encoded) sample() (*encoder.Rows, error) {
	return e.join(func(one *encoder.Encoder) (*encoder.Rows, error) { return one.Blank(), nil })
}

func (e encoded) rows(ctx context.Context, images []dataset.Image) (*encoder.Rows, error) {
	defer e.close() // the weights would only crowd the training
	return e.files(ctx, dataset.Paths(images))
}

func (e encoded) files(ctx context.Context, paths []string) (*encoder.Rows, error) {
	return e.join(func(one *encoder.Encoder) (*encoder.Rows, error) { return one.Cached(ctx, e.device, paths, e.status()) })
}

func (e encoded) join(encode func(*encoder.Encoder) (*encoder.Rows, error)) (_ *encoder.Rows, err error) {
	parts := make([]*encoder.Rows, len(e.encoders))
	for i, one := range e.encoders {
		if parts[i], err = encode(one); err != nil {
			return nil, err
		}
	}
	return encoder.Join(parts...), nil
}

// flipped returns the source of the same images with left and right swapped.
func (e encoded) flipped() source {
	e.encoders = slices.Clone(e.encoders)
	for i, one := range e.encoders {
		e.encoders[i] = one.Flipped()
	}
	return e
}

func (e encoded) close() {
	for _, one := range e.encoders {
		one.Close()
	}
}

// precomputed features come from the user's files.
type precomputed struct {
	features *encoder.Precomputed
	parts    []reading
	anyID    *string // of an image that has features, once identify has run
}

func (p precomputed) identify(_ context.Context, data *dataset.Dataset) error {
	faults := map[string]string{}
	for i, image := range data.Images {
		var err error
		if data.Images[i].Hash, err = p.features.Hash(image.ID); err != nil {
			faults[image.ID] = err.Error()
		} else {
			*p.anyID = image.ID
		}
	}
	data.Drop(func(image dataset.Image) string { return faults[image.ID] })
	data.DropLeaks()
	return nil
}

func (p precomputed) readings() []reading { return p.parts }

func (p precomputed) sample() (*encoder.Rows, error) { return p.features.Rows([]string{*p.anyID}) }

func (p precomputed) rows(_ context.Context, images []dataset.Image) (*encoder.Rows, error) {
	ids := make([]string, len(images))
	for i, image := range images {
		ids[i] = image.ID
	}
	return p.features.Rows(ids)
}

func (s *session) openSource(ctx context.Context) (source, error) {
	if s.settings.Data.Features == "" {
		return s.openEncoders(ctx)
	}
	features, err := encoder.OpenPrecomputed(ctx, s.settings.Data.Features)
	if err != nil {
		return nil, err
	}
	shape := features.Shape()
	if s.settings.Encoder.Grid > 0 && shape.Cells == 0 {
		s.say("the precomputed features have no grid, so encoder.grid is 0")
	}
	s.settings.Encoder.Grid = 0
	p := precomputed{features: features, anyID: new(string)}
	for _, network := range s.networks() {
		if network.Encoder.Tune > 0 {
			return nil, errors.New("encoder.tune needs the images, and cannot be used with data.features")
		}
		p.parts = append(p.parts, reading{to: shape.Pooled + shape.Cells*shape.Width, tail: func(scope nn.Scope) encoder.Tail {
			return encoder.NewFrozenTail(scope, shape, network.Encoder.Standardize)
		}})
	}
	return p, nil
}
