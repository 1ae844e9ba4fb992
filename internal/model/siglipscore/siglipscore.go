// Package siglipscore judges a caption against its image, with no references: by
// the cosine of the vectors that SigLIP's two towers give them.
package siglipscore

import (
	"context"
	"io"

	"github.com/caplab/caplab/internal/model/siglip"
	"github.com/caplab/caplab/lib/nn"
)

const (
	model    = "google/siglip-base-patch16-224"
	revision = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
)

// A Scorer starts the device and downloads the model (813 MB) only when it is first asked to.
type Scorer struct {
	// Device is a request for [nn.Open].
	Device string
	// Status gets progress bars, and may be nil.
	Status io.Writer
}

// Signature names the model.
func (Scorer) Signature() string { return "siglip-base-patch16-224@" + revision[:7] }

// Cosines returns how well each caption fits the image file at its index. It
// multiplies in float32 on any device, since one signature must mean one score.
func (s Scorer) Cosines(ctx context.Context, paths, captions []string) ([]float64, error) {
	device, err := nn.Open(ctx, s.Device, s.Status)
	if err != nil {
		return nil, err
	}
	device = device.In(nn.Float32)
	towers, err := siglip.Open(ctx, model, revision, s.Status)
	if err != nil {
		return nil, err
	}
	defer towers.Close()
	images, err := towers.Images.Cached(ctx, device, paths, s.Status)
	if towers.Images.Close(); err != nil {
		return nil, err
	}
	texts, err := towers.Texts(ctx, device, captions, s.Status)
	if err != nil {
		return nil, err
	}
	return siglip.Cosines(images, texts)
}
