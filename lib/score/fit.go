package score

import (
	"context"
	"errors"
	"fmt"
	"math"
)

// Fit is the network behind [SigLIPScore]. It is an interface so that this
// package links no machine-learning runtime.
type Fit interface {
	// Signature names the model.
	Signature() string
	// Cosines returns how well each caption fits the image file at its index.
	Cosines(ctx context.Context, paths, captions []string) ([]float64, error)
}

// measureFit keeps a cosine below zero. SigLIP has most wrong captions there,
// so cutting it off as CLIPScore does would make them all equally wrong.
func measureFit(ctx context.Context, c *corpus, opts Options) ([]Statistic, error) {
	if opts.Fit == nil {
		return nil, errors.New("it needs a network, and none was given")
	}
	paths, captions := make([]string, len(c.items)), make([]string, len(c.items))
	for i, item := range c.items {
		if paths[i], captions[i] = opts.Images[item.ID], item.Caption; paths[i] == "" {
			return nil, fmt.Errorf("it needs the images, and the file of %q was not found", item.ID)
		}
	}
	cosines, err := opts.Fit.Cosines(ctx, paths, captions)
	if err != nil {
		return nil, err
	} else if len(cosines) != len(c.items) {
		return nil, fmt.Errorf("the network returned %d scores for %d captions", len(cosines), len(c.items))
	}
	statistics := make([]Statistic, len(cosines))
	for i, cosine := range cosines {
		if math.IsNaN(cosine) {
			return nil, fmt.Errorf("the network gave image %q no number", c.items[i].ID)
		}
		if len(c.images[i].caption.words) == 0 {
			cosine = 0
		}
		statistics[i] = averaged(c.items[i].ID, SigLIPScore, cosine)
	}
	return statistics, nil
}
