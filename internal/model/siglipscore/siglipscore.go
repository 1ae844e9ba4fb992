// Package siglipscore judges a caption against its image, with no references: by
// the cosine of the vectors that SigLIP's two towers give them.
package siglipscore

import (
	"context"
	"io"
	"math"

	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/experiment"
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
	// These are the default encoder's settings, so a run's cached features serve.
	tower, err := vision.Open(ctx, experiment.Encoder{Name: model, Revision: revision, Precision: "float16"}, s.Status)
	if err != nil {
		return nil, err
	}
	images, err := tower.Cached(ctx, device, paths, s.Status)
	if tower.Close(); err != nil {
		return nil, err
	}
	texts, err := cacheTexts(ctx, device, captions, s.Status)
	if err != nil {
		return nil, err
	}
	cosines := make([]float64, len(paths))
	for i := range cosines {
		image, err := images.Floats(i)
		if err != nil {
			return nil, err
		}
		text, err := readVector(texts[i])
		if err != nil {
			return nil, err
		}
		cosines[i] = cosine(image, text)
	}
	return cosines, ctx.Err()
}

func cosine(a, b []float32) float64 { return dot(a, b) / math.Sqrt(dot(a, a)*dot(b, b)) }

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}
