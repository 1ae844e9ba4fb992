package bench

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
)

func (t trial) siglip(ctx context.Context) ([]float64, error) { return t.encode(ctx, flickr) }
func (t trial) resnet(ctx context.Context) ([]float64, error) { return t.encode(ctx, voc) }

func (t trial) encode(ctx context.Context, d design) ([]float64, error) {
	e, err := t.open(ctx, d)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	random, images := rand.New(rand.NewPCG(4, 4)), make([]image.Image, t.Batch)
	for i := range images {
		noise := image.NewRGBA(image.Rect(0, 0, 224, 224))
		for j := range noise.Pix {
			if noise.Pix[j] = 255; j%4 != 3 {
				noise.Pix[j] = uint8(random.Uint32())
			}
		}
		images[i] = noise
	}
	return t.repeat(func() error {
		_, err := e.Encode(ctx, t.Device, images)
		return err
	})
}

func (t trial) flickr8kImages() ([]dataset.Image, error) {
	data, err := t.flickr8k()
	if err != nil {
		return nil, err
	} else if len(data.Images) < t.Images {
		return nil, fmt.Errorf("--images is %d, and the data has only %d", t.Images, len(data.Images))
	}
	return data.Images[:t.Images], nil
}

func (t trial) files(ctx context.Context) ([]float64, error) {
	images, err := t.flickr8kImages()
	if err != nil {
		return nil, err
	}
	e, err := t.open(ctx, flickr)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	return t.encodeFiles(ctx, e, dataset.Paths(images))
}

func (t trial) encodeFiles(ctx context.Context, e *vision.Encoder, paths []string) (_ []float64, err error) {
	// Each call needs a cache with no features, and must leave the user's alone.
	own, calls := os.Getenv(cache.Env), 0
	defer func() { err = errors.Join(err, os.Setenv(cache.Env, own)) }()
	return t.repeat(func() error {
		calls++
		if err := os.Setenv(cache.Env, filepath.Join(t.scratch, fmt.Sprint(calls))); err != nil {
			return err
		}
		_, err := e.Cached(ctx, t.Device, paths, nil)
		return err
	})
}

func (t trial) open(ctx context.Context, d design) (*vision.Encoder, error) {
	e, err := experiment.Load(d.recipe)
	if err != nil {
		return nil, err
	}
	return vision.Open(ctx, e.Encoder, t.Status)
}
