package lab

import (
	"cmp"
	"context"
	"encoding/json"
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
//
// The run keeps the splits that it was trained with, and no image that it or
// its parents trained on counts in a val or test score. With the zero options,
// and data that has not changed, the evaluation is the run's own: its scores
// become the run's. Any other is only stored.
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
	m, checkpoint, err := s.restore(data.source, options.Checkpoint)
	if err != nil {
		return nil, err
	}
	defer m.close()
	if err := s.checkBest(ctx, checkpoint, &data); err != nil {
		return nil, err
	}
	remembered, err := s.divide(ctx, data)
	if err != nil {
		return nil, err
	}
	s.leaveOutTrained(data, remembered)
	if split, err = data.choose(split); err != nil {
		return nil, err
	}
	return m.evaluate(ctx, data, run, checkpoint, split, remembered.sameSplit(data, split))
}

// evaluate scores the model, which holds checkpoint's weights. ownData says
// that the split has the images and references with which the run was made.
func (m *model) evaluate(ctx context.Context, data corpus, run *track.Run, checkpoint train.Checkpoint, split string, ownData bool) (*results.Evaluation, error) {
	source := results.Source{
		Run: run.ID, Split: split, Epoch: checkpoint.Epoch, Step: checkpoint.Step, Search: m.settings.Search,
		Score: &experiment.Score{Protocol: m.settings.Score.Protocol, Metrics: m.settings.Score.Metrics}, TrainedOn: data.trainedOn[split],
	}
	if !ownData {
		source.Data = cmp.Or(m.settings.Data.Captions, m.settings.Data.Dir, m.settings.Data.Images)
	}
	record, err := track.ReadRun(run.Dir) // run may be a copy under other settings
	if err != nil {
		return nil, err
	}
	var departures []string
	if m.log == nil { // else this is the run's own writer, which sets the scores as it closes
		if departures, err = results.Departures(record, source); err != nil {
			return nil, err
		}
	}
	own := m.log == nil && len(departures) == 0
	evaluation, err := ownEvaluation(record, split, own || m.log == nil && ownData && !checkpoint.Verified)
	if err != nil {
		return nil, err
	}
	if evaluation != nil {
		err = checkScored(ctx, checkpoint, evaluation, data.Split(split))
	}
	// An evaluation that lacks a metric is tried again, in case that can now be had.
	outdated := evaluation != nil && misread(evaluation, score.Protocol(m.settings.Score.Protocol))
	if err == nil && (!own || evaluation == nil || len(evaluation.Absent) > 0 || outdated) {
		if evaluation, err = m.measure(ctx, data, run.Dir, checkpoint, source); err == nil && own {
			err = adopt(record, evaluation, outdated)
		}
	}
	if err != nil {
		return nil, err
	}
	m.report(evaluation, departures)
	return evaluation, nil
}

// ownEvaluation returns the run's own evaluation of a split if it is wanted and there is one.
func ownEvaluation(record *track.Run, split string, wanted bool) (*results.Evaluation, error) {
	var d details
	if err := json.Unmarshal(record.Details, &d); err != nil || !wanted || d.Evaluations[split] == "" {
		return nil, err
	}
	return results.Of(record, split)
}

// measure returns the evaluation that source describes, reusing what the run has stored.
func (m *model) measure(ctx context.Context, data corpus, runDir string, checkpoint train.Checkpoint, source results.Source) (*results.Evaluation, error) {
	images := data.Split(source.Split)
	items := dataset.Items(images)
	options, err := m.ScoreOptions(m.settings.Score)
	if err != nil {
		return nil, err
	}
	options.Classes, options.Training = data.Classes(), dataset.Captions(data.Split(dataset.Train))
	if err := setKeys(ctx, &source, checkpoint, images, options); err != nil {
		return nil, err
	}
	evaluation, err := results.Find(runDir, func(e *results.Evaluation) bool { return e.Source.Scoring == source.Scoring && len(e.Absent) == 0 })
	if evaluation != nil || err != nil {
		return evaluation, err
	}
	if err := m.fillCaptions(ctx, data, runDir, source, items); err != nil {
		return nil, err
	}
	if evaluation, err = results.Evaluate(ctx, items, options); err != nil {
		return nil, err
	}
	evaluation.Source = source
	if evaluation.Samples, err = m.samples(ctx, data, images, items); err != nil {
		return nil, err
	}
	return evaluation, evaluation.Save(runDir)
}

func (m *model) report(evaluation *results.Evaluation, departures []string) {
	var line strings.Builder
	for _, metric := range score.Metrics() {
		if value, ok := evaluation.Scores[metric]; ok {
			fmt.Fprintf(&line, "  %s %.3f", metric, value)
		}
	}
	source := evaluation.Source
	m.say("%s, %s:%s", source.Split, describe(source), &line)
	if len(departures) > 0 {
		m.say("with %s, this is not the run's own evaluation; to show it, give %s@%s", strings.Join(departures, " and "), source.Run, evaluation.Key)
	}
	for _, warning := range evaluation.Warnings {
		m.say("warning: %s: %s", source.Split, warning)
	}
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

// decodingKey is equal for evaluations whose captions must be the same.
func decodingKey(ctx context.Context, version int, checkpoint train.Checkpoint, search experiment.Search, images []dataset.Image) (string, error) {
	weights, err := cache.Hashes(ctx, checkpoint.Path)
	if err != nil {
		return "", err
	}
	content := make([][2]string, len(images))
	for i, image := range images {
		content[i] = [2]string{image.ID, image.Hash}
	}
	return cache.Key(struct {
		Version int
		Weights string
		Search  experiment.Search
		Images  [][2]string
	}{version, weights[0], search, content})
}

func setKeys(ctx context.Context, source *results.Source, checkpoint train.Checkpoint, images []dataset.Image, options score.Options) error {
	items := dataset.Items(images)
	var decodingErr, scoringErr error
	source.Decoding, decodingErr = decodingKey(ctx, resultsVersion, checkpoint, source.Search, images)
	source.Scoring, scoringErr = cache.Key(struct {
		Decoding, Split string
		Protocol        score.Protocol
		Metrics         []score.Metric
		Classes         []string
		References      []score.Item
		Reading         string `json:",omitempty"`
	}{source.Decoding, source.Split, options.Protocol, options.Metrics, options.Classes, items, score.Reading(items, options.Protocol)})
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
