package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/model/vlm"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A featureSource supplies the features of a data set's images.
type featureSource interface {
	// hash sets each image's hash, and drops those that have no features.
	hash(ctx context.Context, data *dataset.Dataset) error
	// inputs has one for each member of an ensemble, and otherwise just one.
	inputs() []networkInput
	// blank returns rows of the right form, without encoding anything.
	blank() (*vision.Rows, error)
	rows(ctx context.Context, images []dataset.Image) (*vision.Rows, error)
}

// A networkInput is how one network takes its features from a source's rows.
type networkInput struct {
	encoder    *vision.Encoder // nil where it is not known
	tail       func(scope nn.Scope) vision.Tail
	from, to   int        // its span of each row
	pretrained *vlm.Model // nil unless the encoder is its tower
}

func (in networkInput) pin() *vision.Pin {
	if in.encoder == nil {
		return nil
	}
	return new(in.encoder.Pin())
}

// encoders make features from the images, through the cache. A row has what each
// encoder makes of an image, side by side.
type encoders struct {
	device *nn.Device
	status io.Writer
	each   []*vision.Encoder
	parts  []networkInput
	// A pretrained captioner's rows end in its prompt, padded to a multiple of padding.
	prompt  string
	padding int
}

// openEncoders opens each of the networks' encoders once, however many share it.
func openEncoders(ctx context.Context, device *nn.Device, networks []member, status io.Writer) (encoders, error) {
	if settings := networks[0].Settings; settings.Pretrained() { // which is never one of an ensemble
		m, err := vlm.Open(ctx, settings.Model, status)
		if err != nil {
			return encoders{}, err
		}
		return encoders{device, status, []*vision.Encoder{m.Tower}, []networkInput{{encoder: m.Tower, pretrained: m}}, settings.Model.Prompt, 1}, nil
	}
	type key struct {
		settings experiment.Encoder
		pin      vision.Pin
	}
	e, opened, width := encoders{device: device, status: status}, map[key]networkInput{}, 0
	for _, network := range networks {
		k := key{network.Settings.Encoder, *cmp.Or(network.Encoder, new(vision.Pin))}
		if _, ok := opened[k]; !ok {
			one, err := vision.OpenAsTrained(ctx, k.settings, network.Encoder, status)
			if err != nil {
				return e, err
			}
			opened[k] = networkInput{one, one.Tail, width, width + one.Blank().Width(), nil}
			e.each, width = append(e.each, one), opened[k].to
		}
		e.parts = append(e.parts, opened[k])
	}
	return e, nil
}

func (e encoders) hash(ctx context.Context, data *dataset.Dataset) error {
	if data.Images[0].Path == "" {
		return fmt.Errorf("found none of the images, such as %s; name their folder with data.images", data.Images[0].ID)
	}
	return data.Verify(ctx, e.status)
}

func (e encoders) inputs() []networkInput { return e.parts }

func (e encoders) blank() (*vision.Rows, error) {
	return e.join(func(one *vision.Encoder) (*vision.Rows, error) { return one.Blank(), nil })
}

func (e encoders) rows(ctx context.Context, images []dataset.Image) (*vision.Rows, error) {
	defer e.close() // the weights would only crowd the training
	return e.files(ctx, dataset.Paths(images))
}

func (e encoders) files(ctx context.Context, paths []string) (*vision.Rows, error) {
	return e.join(func(one *vision.Encoder) (*vision.Rows, error) { return one.Cached(ctx, e.device, paths, e.status) })
}

func (e encoders) join(encode func(*vision.Encoder) (*vision.Rows, error)) (_ *vision.Rows, err error) {
	parts := make([]*vision.Rows, len(e.each))
	for i, one := range e.each {
		if parts[i], err = encode(one); err != nil {
			return nil, err
		}
	}
	if m := e.parts[0].pretrained; m != nil {
		return m.Prompted(parts[0], e.prompt, e.padding), nil
	}
	return vision.Join(parts...), nil
}

// flipped returns encoders that see each image with left and right swapped.
func (e encoders) flipped() encoders {
	e.each = slices.Clone(e.each)
	for i, one := range e.each {
		e.each[i] = one.Flipped()
	}
	return e
}

func (e encoders) close() {
	for _, one := range e.each {
		one.Close()
	}
}

// precomputed features come from the user's files.
type precomputed struct {
	files *vision.Precomputed
	parts []networkInput
	anyID string // of an image that has features, once they are hashed
}

func openPrecomputed(ctx context.Context, path string, networks []member) (*precomputed, error) {
	files, err := vision.OpenPrecomputed(ctx, path)
	if err != nil {
		return nil, err
	}
	p, shape := &precomputed{files: files}, files.Shape()
	for _, network := range networks {
		if network.Settings.Encoder.Tune > 0 {
			return nil, errors.New("encoder.tune needs the images, and cannot be used with data.features")
		}
		p.parts = append(p.parts, networkInput{to: shape.Size(), tail: func(scope nn.Scope) vision.Tail {
			return vision.NewFrozenTail(scope, shape, network.Settings.Encoder.Standardize)
		}})
	}
	return p, nil
}

func (p *precomputed) hash(ctx context.Context, data *dataset.Dataset) error {
	if _, err := data.Inspect(ctx, nil); err != nil { // the images are not needed, but any that are there show the twins
		return err
	}
	faults := map[string]string{}
	for i, image := range data.Images {
		var err error
		if data.Images[i].Hash, err = p.files.Hash(image.ID); err != nil {
			faults[image.ID] = err.Error()
		} else {
			p.anyID = image.ID
		}
	}
	data.Drop(func(image dataset.Image) string { return faults[image.ID] })
	data.DropLeaks()
	return nil
}

func (p *precomputed) inputs() []networkInput { return p.parts }

func (p *precomputed) blank() (*vision.Rows, error) { return p.files.Rows([]string{p.anyID}) }

func (p *precomputed) rows(_ context.Context, images []dataset.Image) (*vision.Rows, error) {
	ids := make([]string, len(images))
	for i, image := range images {
		ids[i] = image.ID
	}
	return p.files.Rows(ids)
}
