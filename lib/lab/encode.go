package lab

import (
	"context"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/rerank"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/run/corpus"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
)

// Encode fills the cache with the features that training these experiments would
// encode, so that processes which then start together do not each encode them.
func (l Lab) Encode(ctx context.Context, experiments ...experiment.Experiment) error {
	c, done := l.begin(), map[string]bool{}
	for _, e := range experiments {
		family, err := model.Choose(ctx, &e, l.status())
		if err != nil {
			return err
		}
		// These are all that decide which images are encoded, how, and what is downloaded.
		key, err := cache.Key(experiment.Experiment{
			Data: e.Data, Encoder: e.Encoder, Model: e.Model, Train: experiment.Train{Flip: e.Train.Flip}, Score: experiment.Score{Splits: e.Score.Splits},
			Search: experiment.Search{Rerank: e.Search.Rerank, FitModel: e.Search.FitModel},
		})
		if err != nil {
			return err
		} else if done[key] {
			continue
		}
		done[key] = true
		data, err := c.readCorpus(ctx, e.Reading())
		if err != nil {
			return err
		}
		source, err := c.openSource(ctx, []spec.Network{{Family: family.Name, Settings: e}}, data.Features)
		if err != nil {
			return err
		}
		if _, _, err := c.encode(ctx, source, data, e); err != nil {
			return err
		}
		if rerank.NeedsJudge(source, e.Search) { // a cluster's nodes may be unable to download it
			if _, err := rerank.OpenJudge(ctx, e.Search, l.status()); err != nil {
				return err
			}
		}
	}
	return nil
}

// encode returns the inputs of the train split, then of val, and of test if that is
// scored. flipped has those of the train split again, if the settings flip them.
func (c *call) encode(ctx context.Context, source *model.Source, data corpus.Corpus, e experiment.Experiment) (all, flipped captioner.Inputs, err error) {
	defer source.Unload() // the weights would only crowd the training
	images := slices.Concat(data.Split(dataset.Train), data.Split(dataset.Val))
	if slices.Contains(e.Score.Splits, dataset.Test) {
		images = append(images, data.Split(dataset.Test)...)
	}
	all, err = source.Inputs(ctx, model.Requests(images, e.Model.Prompt), c.status())
	if dataset.HasPrompts(images) {
		all = all.Padded()
	}
	if err == nil && e.Train.Flip {
		flipped, err = source.Flipped().Inputs(ctx, model.Requests(data.Split(dataset.Train), e.Model.Prompt), c.status())
	}
	return all, flipped, err
}
