package vision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"

	"github.com/gomlx/gomlx/pkg/core/dtypes"

	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A Tail is the part of an encoder that belongs to the trained model. It turns
// a batch of [Rows] into features.
type Tail interface {
	Shape() encoder.Shape
	// Start sets whatever depends on pretrained weights or on the training
	// images. It is called once, before the first step.
	Start(device *nn.Device, training *Rows) error
	Forward(p *nn.Pass, rows *nn.Node) encoder.Features
}

// An Encoder turns images into rows, which are cached, and makes the [Tail]
// that takes them on to features. It is not safe for concurrent use.
type Encoder struct {
	settings experiment.Encoder
	pin      spec.Pin
	prepare  preprocessing
	format   format
	network  *pretrained // nil where the rows are the pixels
	tiles    int         // the most on a side, for a captioner's tower; otherwise 0
}

// Open finds the encoder that the settings name, and downloads it if need be.
// The weights stay on disk until an image is encoded. status may be nil.
func Open(ctx context.Context, settings experiment.Encoder, status io.Writer) (*Encoder, error) {
	return OpenAsTrained(ctx, settings, nil, status)
}

// OpenAsTrained is [Open] for the encoder of a stored run, whose pin may be nil.
// Images are prepared as the pin says, whatever the model's files now say, since
// that is what the run learned from. The caller should still compare the pins.
func OpenAsTrained(ctx context.Context, settings experiment.Encoder, trained *spec.Pin, status io.Writer) (*Encoder, error) {
	e := &Encoder{settings: settings, pin: spec.Pin{Name: settings.Name}}
	var side int
	if settings.Name == experiment.ConvEncoder {
		if settings.Tune > 0 {
			return nil, errors.New("encoder.tune is for pretrained encoders; all of conv is trained")
		}
		e.prepare, side = preprocessing{size: settings.Size, filter: bicubic}, convSide(settings.Size)
		e.format = format{dtypes.Uint8, e.prepare.bytes()}
	} else {
		var err error
		if e.network, err = openPretrained(ctx, settings, cmp.Or(trained, &spec.Pin{}).Preprocessing, status); err != nil {
			return nil, err
		}
		e.prepare, side = e.network.prepare, e.network.side
		e.pin.Revision, e.pin.SHA256 = e.network.revision, e.network.hash
		e.format = e.network.format()
	}
	if settings.Grid > side {
		return nil, fmt.Errorf("encoder.grid is %d, but %s sees only %d×%d regions", settings.Grid, settings.Name, side, side)
	}
	if e.pin.Preprocessing = e.prepare.String(); e.network != nil && e.network.variant != "" {
		e.pin.Preprocessing += variantMark + e.network.variant
	}
	return e, nil
}

// Pin identifies the encoder.
func (e *Encoder) Pin() spec.Pin { return e.pin }

// Digest is equal for encoders that make the same rows of the same pixels.
func (e *Encoder) Digest() string {
	if e.network == nil {
		return e.settings.Name
	}
	return fmt.Sprint(e.pin.SHA256, e.network.configHash, e.settings.Grid, e.settings.Tune, e.format.dtype)
}

// Files returns the paths of a pretrained encoder's weights and configuration.
func (e *Encoder) Files() []string {
	if e.network == nil {
		return nil
	}
	return e.network.files.paths()
}

// Field returns the shares of an image's width and height that the encoder
// sees, about its centre.
func (e *Encoder) Field(bounds image.Rectangle) (width, height float32) {
	return e.prepare.field(bounds)
}

// Flipped returns an encoder that sees each image with left and right swapped.
// The two share their weights.
func (e *Encoder) Flipped() *Encoder {
	flipped := *e
	flipped.prepare.mirror = !e.prepare.mirror
	return &flipped
}

// Pooled returns an encoder of the pretrained network's pooled vector alone, or nil if there is none. Where this one is frozen, its cached rows serve that too.
func (e *Encoder) Pooled() *Encoder {
	if e.network == nil || e.network.pooled == 0 || e.tiles > 0 {
		return nil
	}
	pooled, network := *e, *e.network
	pooled.settings.Grid, pooled.settings.Tune = 0, 0
	network.settings, network.program = pooled.settings, nil
	pooled.network, pooled.format = &network, network.format()
	return &pooled
}

// Tail adds the encoder's own share of a model to scope.
func (e *Encoder) Tail(scope nn.Scope) Tail {
	switch {
	case e.network == nil:
		return newConv(scope, e.settings)
	case e.settings.Tune > 0:
		return newTunedTail(scope, e.network)
	}
	return NewFrozenTail(scope, e.network.shape(), e.settings.Standardize)
}

// Encode returns the rows of images that are in memory, and caches nothing.
func (e *Encoder) Encode(ctx context.Context, device *nn.Device, images []image.Image) (*Rows, error) {
	encoded := make([][]byte, len(images))
	err := e.run(ctx, device, len(images),
		func(i int) (image.Image, error) { return images[i], nil },
		func(i int, row []byte) error { encoded[i] = row; return nil })
	return inMemory(e.format, encoded), err
}

// Blank returns one row of zeros, with which a model's graph can be built
// before any image is encoded.
func (e *Encoder) Blank() *Rows { return blank(e.format) }

// Close frees the network's weights and code. They load again if they are needed.
func (e *Encoder) Close() {
	if e.network != nil {
		e.network.unload()
	}
}
