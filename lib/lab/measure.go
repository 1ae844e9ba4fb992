package lab

import (
	"context"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
)

// measure returns the evaluation that source describes, reusing what the run in runDir has stored.
func (l Lab) measure(ctx context.Context, runDir string, model predictor, t task, source results.Source) (*results.Evaluation, error) {
	images := t.data.Split(t.split)
	items := dataset.Items(images)
	options, err := l.ScoreOptions(t.scoring)
	if err != nil {
		return nil, err
	}
	options.Classes, options.Training = t.data.Classes(), dataset.Captions(t.data.Split(dataset.Train))
	options.Images = t.data.Files()
	if source.Scoring, err = scoringKey(source, items, options); err != nil {
		return nil, err
	}
	// An evaluation that lacks a metric is tried again, in case that can now be had.
	evaluation, err := results.Find(runDir, func(e *results.Evaluation) bool { return e.Source.Scoring == source.Scoring && len(e.Absent) == 0 })
	if err != nil {
		return nil, err
	} else if evaluation != nil && !score.Outdated(evaluation.Signature, evaluation.Items) {
		return evaluation.Refresh(runDir)
	}

	captions, err := storedCaptions(runDir, source.Decoding)
	if err == nil && len(captions) != len(items) {
		captions, err = model.predict(ctx, images)
	}
	if err != nil {
		return nil, err
	}
	for i, caption := range captions {
		items[i].Caption = caption
	}
	if evaluation, err = results.Evaluate(ctx, items, options); err != nil {
		return nil, err
	}
	evaluation.Source = source
	if evaluation.Samples, err = takeSamples(ctx, model, images, items); err != nil {
		return nil, err
	}
	if err := evaluation.Save(runDir); err != nil {
		return nil, err
	}
	return evaluation.Refresh(runDir) // score.metrics may not name the registered ones
}

// scoringKey is equal for evaluations whose scores must be the same.
func scoringKey(source results.Source, items []score.Item, options score.Options) (string, error) {
	return cache.Key(struct {
		Decoding, Split string
		Protocol        score.Protocol
		Metrics         []score.Metric
		Classes         []string
		References      []score.Item
	}{source.Decoding, source.Split, options.Protocol, options.Metrics, options.Classes, items})
}

// storedCaptions returns those of an earlier evaluation with the same decoding, if there is one.
func storedCaptions(runDir, decoding string) (captions []string, err error) {
	earlier, err := results.Find(runDir, func(e *results.Evaluation) bool { return e.Source.Decoding == decoding })
	if earlier != nil {
		for _, item := range earlier.Items {
			captions = append(captions, item.Caption)
		}
	}
	return captions, err
}
