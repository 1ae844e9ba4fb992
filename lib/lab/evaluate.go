package lab

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/caplab/caplab/internal/cache"
	"github.com/caplab/caplab/internal/train"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// Evaluate captions and scores a split with a run, and stores the evaluation
// in the run. An empty split means test, or val if the data has no test images.
// Captions that the run has made before are not decoded again.
func (l Lab) Evaluate(ctx context.Context, run *track.Run, split string, options Options) (*results.Evaluation, error) {
	if err := checkSplit(split); err != nil {
		return nil, err
	}
	s, err := l.open(run, options)
	if err != nil {
		return nil, err
	}
	data, err := s.openCorpus(ctx)
	if err != nil {
		return nil, err
	}
	if split, err = data.choose(split); err != nil {
		return nil, err
	}
	m, checkpoint, err := s.restore(data.source, options.Checkpoint)
	if err != nil {
		return nil, err
	}
	defer m.close()
	return m.evaluate(ctx, data, run, checkpoint, split)
}

// evaluate scores the model, which holds checkpoint's weights, reusing what the run has stored.
func (m *model) evaluate(ctx context.Context, data corpus, run *track.Run, checkpoint train.Checkpoint, split string) (*results.Evaluation, error) {
	images := data.Split(split)
	items := dataset.Items(images)
	options, err := m.ScoreOptions(m.settings.Score)
	if err != nil {
		return nil, err
	}
	options.Classes, options.Training = data.Classes(), dataset.Captions(data.Split(dataset.Train))
	source := results.Source{Run: run.ID, Split: split, Epoch: checkpoint.Epoch, Step: checkpoint.Step, Search: m.settings.Search}
	if err := setKeys(ctx, &source, checkpoint, images, options); err != nil {
		return nil, err
	}

	// An evaluation that lacks a metric is tried again, in case that can now be had.
	evaluation, err := results.Find(run.Dir, func(e *results.Evaluation) bool { return e.Source.Scoring == source.Scoring && len(e.Absent) == 0 })
	if err != nil {
		return nil, err
	}
	if evaluation == nil {
		if err := m.fillCaptions(ctx, data, run.Dir, source, items); err != nil {
			return nil, err
		}
		if evaluation, err = results.Evaluate(ctx, items, options); err != nil {
			return nil, err
		}
		evaluation.Source = source
		if evaluation.Samples, err = m.samples(ctx, data, images, items); err != nil {
			return nil, err
		}
		if err := evaluation.Save(run.Dir); err != nil {
			return nil, err
		}
	}
	var line strings.Builder
	for _, metric := range score.Metrics() {
		if value, ok := evaluation.Scores[metric]; ok {
			fmt.Fprintf(&line, "  %s %.3f", metric, value)
		}
	}
	m.say("%s, %s:%s", split, describe(source), &line)
	for _, warning := range evaluation.Warnings {
		m.say("warning: %s: %s", split, warning)
	}
	return evaluation, nil
}

// describe says in a few words how an evaluation's captions were made.
func describe(source results.Source) string {
	how := fmt.Sprint("beam ", source.Search.Width())
	if source.Search.Sampling() {
		how = fmt.Sprint("sampling ", source.Search.Width())
	}
	if source.Search.Consensus {
		how += " with consensus"
	}
	if source.Epoch == 0 { // an ensemble has none
		return how
	}
	return fmt.Sprintf("epoch %d, %s", source.Epoch, how)
}

func setKeys(ctx context.Context, source *results.Source, checkpoint train.Checkpoint, images []dataset.Image, options score.Options) error {
	weights, err := cache.Hashes(ctx, checkpoint.Path)
	if err != nil {
		return err
	}
	content := make([][2]string, len(images))
	for i, image := range images {
		content[i] = [2]string{image.ID, image.Hash}
	}
	var decodingErr, scoringErr error
	source.Decoding, decodingErr = cache.Key(struct {
		Version int
		Weights string
		Search  experiment.Search
		Images  [][2]string
	}{resultsVersion, weights[0], source.Search, content})
	source.Scoring, scoringErr = cache.Key(struct {
		Decoding, Split string
		Protocol        score.Protocol
		Metrics         []score.Metric
		Classes         []string
		References      []score.Item
	}{source.Decoding, source.Split, options.Protocol, options.Metrics, options.Classes, dataset.Items(images)})
	return errors.Join(decodingErr, scoringErr)
}

// fillCaptions gives items the captions of an earlier evaluation, or else decodes them.
func (m *model) fillCaptions(ctx context.Context, data corpus, runDir string, source results.Source, items []score.Item) error {
	earlier, err := results.Find(runDir, func(e *results.Evaluation) bool { return e.Source.Decoding == source.Decoding })
	if err != nil {
		return err
	}
	if earlier != nil && len(earlier.Items) == len(items) {
		for i, item := range earlier.Items {
			items[i].Caption = item.Caption
		}
		return nil
	}
	rows, err := data.source.rows(ctx, data.Split(source.Split))
	if err != nil {
		return err
	}
	searcher, err := m.searcher(runDir)
	if err != nil {
		return err
	}
	defer searcher.Close()
	captions, err := m.caption(ctx, searcher, rows, m.status())
	for i, caption := range captions {
		items[i].Caption = caption
	}
	return err
}
