package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/infer"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/run/corpus"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A task is a model that is ready to caption, and what it is judged on.
type task struct {
	results.Source
	runDir string
	data   corpus.Corpus
	model  *model.Model // nil for one at a server
	engine *infer.Engine
}

// newTask returns one that lacks only its split. Close its engine.
func (c *call) newTask(ctx context.Context, run *track.Run, m *model.Model, checkpoint train.Checkpoint, e experiment.Experiment, data corpus.Corpus, from training) (task, error) {
	engine, err := c.newEngine(ctx, m, e, e.Model.Prompt, checkpoint.Path, from)
	if err != nil {
		return task{}, err
	}
	t := task{Source: sourceOf(e, engine.Key()), runDir: run.Dir, data: data, model: m, engine: engine}
	t.Run, t.Epoch, t.Step = run.ID, checkpoint.Epoch, checkpoint.Step
	return t, nil
}

func sourceOf(e experiment.Experiment, key spec.Key) results.Source {
	return results.Source{Search: e.Search, Model: &key, Score: &experiment.Score{Protocol: e.Score.Protocol, Metrics: e.Score.Metrics}, Overrides: []string{}}
}

// measure returns the task's evaluation, which it stores in the run unless that has it.
func (c *call) measure(ctx context.Context, t task) (*results.Evaluation, error) {
	items, options, err := c.prepare(&t)
	if err != nil {
		return nil, err
	}
	// An evaluation that lacks a metric is tried again, in case that can now be had.
	evaluation, err := results.Find(t.runDir, func(e *results.Evaluation) bool { return e.Source.Scoring == t.Scoring && len(e.Absent) == 0 })
	if err != nil {
		return nil, err
	} else if evaluation != nil && !score.Outdated(evaluation.Signature, evaluation.Items) {
		return evaluation.Refresh(t.runDir)
	}
	if err := t.caption(ctx, items); err != nil {
		return nil, err
	}
	return t.store(ctx, items, options)
}

// prepare identifies a task, and returns its items, which have no captions yet, and how to score them.
func (c *call) prepare(t *task) ([]score.Item, score.Options, error) {
	images := t.data.Split(t.Split)
	options, err := c.ScoreOptions(*t.Score)
	if err != nil {
		return nil, options, err
	} else if drafts := dataset.UsedDrafts(images); len(drafts) > 0 {
		return nil, options, fmt.Errorf("the %s split has drafts (%s), and only people's captions are references; correct or approve some", t.Split, dataset.DescribeDrafts(drafts))
	}
	items := dataset.Items(images)
	options.Classes, options.Training, options.Images = t.data.Classes(), dataset.Captions(t.data.Split(dataset.Train)), t.data.Files()
	return items, options, t.identify(images, items, options)
}

// store scores captioned items, and keeps that evaluation in the task's run.
func (t task) store(ctx context.Context, items []score.Item, options score.Options, warnings ...string) (*results.Evaluation, error) {
	evaluation, err := results.Evaluate(ctx, items, options)
	if err != nil {
		return nil, err
	}
	evaluation.Source, evaluation.Warnings = t.Source, append(evaluation.Warnings, warnings...)
	if evaluation.Samples, err = t.samples(ctx, items); err != nil {
		return nil, err
	}
	if err := evaluation.Save(t.runDir); err != nil {
		return nil, err
	}
	return evaluation.Refresh(t.runDir) // score.metrics may not name the registered ones
}

// identify completes the source with what is equal where the captions must be the same, and where the scores must.
func (t *task) identify(images []dataset.Image, items []score.Item, options score.Options) (err error) {
	t.TrainedOn = t.data.TrainedOn[t.Split]
	t.Decoding, err = cache.Key(struct {
		Version int
		Model   *spec.Key
		Images  [][2]string
	}{spec.ResultsVersion, t.Model, corpus.Contents(images)})
	if err != nil {
		return err
	}
	t.Scoring, err = cache.Key(struct {
		Decoding, Split string
		Protocol        score.Protocol
		Metrics         []score.Metric
		Classes         []string
		References      []score.Item
	}{t.Decoding, t.Split, options.Protocol, options.Metrics, options.Classes, items})
	return err
}

// caption gives each item its caption, from an earlier evaluation if that must have the same.
func (t task) caption(ctx context.Context, items []score.Item) error {
	earlier, err := results.Find(t.runDir, func(e *results.Evaluation) bool { return e.Source.Decoding == t.Decoding })
	if err != nil {
		return err
	} else if earlier != nil && len(earlier.Items) == len(items) {
		for i, item := range earlier.Items {
			items[i].Caption = item.Caption
		}
		return nil
	}
	return t.write(ctx, items)
}

// write has the model caption the items. Any that it declines keep no caption.
func (t task) write(ctx context.Context, items []score.Item) error {
	if t.model != nil {
		defer t.model.Unload() // the encoder would only crowd the metrics' networks
	}
	return t.engine.Stream(ctx, model.Requests(t.data.Split(t.Split), ""), func(first int, results []infer.Result) error {
		for i, result := range results {
			items[first+i].Caption = result.Caption
		}
		return nil
	})
}

// An evaluation keeps so many thumbnails, of at most this side: about 300 KB.
const (
	sampleCount   = 24
	thumbnailSide = 224
)

// samples pictures images spread evenly over a split, which are the same for every run on it.
func (t task) samples(ctx context.Context, items []score.Item) (samples []results.Sample, err error) {
	requests := model.Requests(t.data.Split(t.Split), "")
	count := min(sampleCount, len(requests))
	for n := range count {
		i := n * len(requests) / count
		img, err := imagefile.Decode(requests[i].Path)
		if err != nil {
			continue // precomputed features need no image
		}
		s := results.Sample{Image: items[i].ID, Width: 1, Height: 1}
		if s.Thumbnail, err = imagefile.Thumbnail(img, thumbnailSide); err != nil {
			return nil, err
		}
		if t.model != nil && t.model.Encoder(0) != nil {
			s.Width, s.Height = t.model.Encoder(0).Field(img.Bounds())
		}
		gazes, err := t.engine.Gazes(ctx, requests[i], items[i].Caption)
		if err != nil && !errors.Is(err, search.ErrNoAttention) {
			return nil, err
		}
		for _, gaze := range gazes {
			s.Words, s.Attention = append(s.Words, gaze.Word), append(s.Attention, slices.Concat(gaze.Weights...)...)
		}
		samples = append(samples, s)
	}
	return samples, nil
}
