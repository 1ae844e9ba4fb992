package lab

import (
	"context"

	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/experiment"
)

// Embed returns each image file's pooled vector, through the feature cache. The
// encoder conv has no pretrained part, and gives the pixels.
func (l Lab) Embed(ctx context.Context, settings experiment.Encoder, paths ...string) ([][]float32, error) {
	settings.Grid, settings.Tune = 0, 0
	device, err := l.OpenDevice(ctx)
	if err != nil {
		return nil, err
	}
	encoder, err := vision.Open(ctx, settings, l.status())
	if err != nil {
		return nil, err
	}
	defer encoder.Close()
	rows, err := encoder.Cached(ctx, device, paths, l.status())
	vectors := make([][]float32, len(paths))
	for i := 0; i < len(paths) && err == nil; i++ {
		vectors[i], err = rows.Floats(i)
	}
	return vectors, err
}
