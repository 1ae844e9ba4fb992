// Package siglip measures how well a caption fits an image, by the cosine of the vectors that SigLIP's two towers give them.
package siglip

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A Model is both towers of a SigLIP or a SigLIP 2. It is not safe for concurrent use.
type Model struct {
	// Images gives an image its pooled vector.
	Images *vision.Encoder
	texts  *vision.TextTower
	reader reader
}

// Open finds a model by its hub name or its folder, and downloads it if need be. status may be nil.
func Open(ctx context.Context, name, revision string, status io.Writer) (m *Model, err error) {
	m = new(Model)
	// These are an encoder's default settings, so a run's cached features serve.
	if m.Images, err = vision.Open(ctx, experiment.Encoder{Name: name, Revision: revision, Precision: "float16"}, status); err != nil {
		return nil, err
	}
	if m.texts, err = m.Images.TextTower(); err != nil {
		return nil, err
	}
	m.reader, err = openReader(ctx, m.Images.Pin(), m.texts, status)
	return m, err
}

// Files returns the paths of all that it reads.
func (m *Model) Files() []string { return slices.Concat(m.Images.Files(), []string{m.reader.path}) }

// Texts returns the vector of each caption, and keeps them in the cache. status may be nil.
func (m *Model) Texts(ctx context.Context, device *nn.Device, captions []string, status io.Writer) (*vision.Rows, error) {
	return m.texts.Cached(ctx, device, len(captions), func(i int) []int32 { return m.reader.ids(captions[i]) }, status)
}

// PrivateTexts is [Model.Texts] for captions that must leave nothing on disk.
func (m *Model) PrivateTexts(ctx context.Context, device *nn.Device, captions []string) (*vision.Rows, error) {
	return m.texts.Encode(ctx, device, len(captions), func(i int) []int32 { return m.reader.ids(captions[i]) })
}

// Close frees the weights and the code. They load again if they are needed.
func (m *Model) Close() {
	m.Images.Close()
	m.texts.Close()
}

// Cosines returns that of each image's vector with the text's at its position.
func Cosines(images, texts *vision.Rows) ([]float64, error) {
	cosines := make([]float64, images.Len())
	for i := range cosines {
		image, err := images.Floats(i)
		if err != nil {
			return nil, err
		}
		text, err := texts.Floats(i)
		if err != nil {
			return nil, err
		}
		cosines[i] = dot(image, text) / math.Sqrt(dot(image, image)*dot(text, text))
	}
	return cosines, nil
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}
