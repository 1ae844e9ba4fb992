package lab

import (
	"context"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
)

// Encode fills the cache with the features that training these experiments would
// encode, so that processes which then start together do not each encode them.
func (l Lab) Encode(ctx context.Context, experiments ...experiment.Experiment) error {
	done := map[string]bool{}
	for _, e := range experiments {
		// These are all that decide which images are encoded, and how.
		key, err := cache.Key(experiment.Experiment{
			Data: e.Data, Encoder: e.Encoder, Model: e.Model, Train: experiment.Train{Flip: e.Train.Flip}, Score: experiment.Score{Splits: e.Score.Splits},
		})
		if err == nil && !done[key] {
			err = l.encode(ctx, e)
		}
		if done[key] = true; err != nil {
			return err
		}
	}
	return nil
}

func (l Lab) encode(ctx context.Context, e experiment.Experiment) error {
	if err := e.Validate(); err != nil {
		return err
	}
	data, err := l.openCorpus(ctx, e.Data, []member{{Settings: e}}, l.newLogger())
	if err == nil {
		_, _, err = data.encode(ctx, e)
	}
	return err
}

// encode returns the rows of the train split, then of val, and of test if that is
// scored. flipped has those of the train split again, if the settings flip them.
func (c corpus) encode(ctx context.Context, settings experiment.Experiment) (rows, flipped *vision.Rows, err error) {
	all := slices.Concat(c.Split(dataset.Train), c.Split(dataset.Val))
	if slices.Contains(settings.Score.Splits, dataset.Test) {
		all = append(all, c.Split(dataset.Test)...)
	}
	if rows, err = c.features.rows(ctx, all); err != nil {
		return nil, nil, err
	}
	if features, ok := c.features.(encoders); ok && settings.Train.Flip {
		flipped, err = features.flipped().rows(ctx, c.Split(dataset.Train))
	}
	return rows, flipped, err
}
