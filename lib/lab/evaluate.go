package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/internal/run/corpus"
	"github.com/caplab/caplab/internal/run/stored"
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
func (l Lab) Evaluate(ctx context.Context, tracked *track.Run, split string, options Options) (*results.Evaluation, error) {
	// Open the run, and refuse what cannot be honoured.
	c := l.begin()
	if own, family := baselineOf(tracked); family != nil {
		_, evaluation, err := c.baseline(ctx, own, family, nil, split, options)
		return evaluation, err
	}
	r, err := stored.Open(tracked, c.log)
	if err != nil {
		return nil, err
	}
	e, err := options.applyToRun(r, evaluating)
	if err := cmp.Or(dataset.CheckSplit(split), err); err != nil {
		return nil, err
	}

	// Read the data, and load the model.
	data, err := c.readCorpus(ctx, e.Reading())
	if err != nil {
		return nil, err
	}
	if err := checkAsked(e, r.Record.Settings, data); err != nil {
		return nil, err
	}
	m, checkpoint, err := c.load(ctx, r, e, data.Features, options.Checkpoint)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	if err := r.CheckWeights(ctx, checkpoint, &data); err != nil {
		return nil, err
	}

	// Divide the data as the run did, and leave out what it has learned from.
	remembered, err := r.RestoreSplits(ctx, data, e.Data, options.Data != "")
	if err != nil {
		return nil, err
	}
	data.LeaveOutTrained(remembered, c.log)
	if split, err = data.Choose(split); err != nil {
		return nil, err
	}

	// Caption, score and store.
	t, err := c.newTask(ctx, tracked, m, checkpoint, e, data, c.trainingOf(r, &data))
	if err != nil {
		return nil, err
	}
	defer t.engine.Close()
	t.Split = split
	if !remembered.SameSplit(data, split) {
		t.Data = cmp.Or(e.Data.Captions, e.Data.Dir, e.Data.Images)
	}
	evaluation, err := c.evaluate(ctx, r, t)
	if err == nil {
		c.logScores(evaluation)
	}
	return evaluation, err
}

// checkAsked refuses another prompt than the model's own where the data's would be asked in its place.
func checkAsked(e, own experiment.Experiment, data corpus.Corpus) error {
	if e.Model.Prompt != own.Model.Prompt && e.Reading().PromptField == e.Data.PromptField && dataset.HasPrompts(data.Images) {
		return errors.New("the data asks each image a prompt of its own; to ask another of them all, add data.prompt_field=none")
	}
	return nil
}

// evaluate judges a stored run. If nothing overrides its own way of that, the evaluation is recorded as its own.
func (c *call) evaluate(ctx context.Context, r stored.Run, t task) (*results.Evaluation, error) {
	tracked, err := track.ReadRun(r.Dir) // it may have gained an evaluation, or have finished, since it was read
	if err != nil {
		return nil, err
	}
	record, err := run.Read(tracked)
	if err != nil {
		return nil, err
	}
	var own *results.Evaluation // of the task's split, or else of any
	for _, split := range append([]string{t.Split}, slices.Sorted(maps.Keys(record.Evaluations))...) {
		if own == nil && record.Evaluations[split] != "" {
			if own, err = results.Of(tracked, split); err != nil {
				return nil, err
			}
		}
	}

	if t.Search.FitModel == r.Record.Settings.Search.FitModel { // which may be a pack's own copy
		t.Search.FitModel = record.Settings.Search.FitModel
	}
	t.Overrides = record.Overrides(t.Source, tracked.Status)
	if pin := t.model.Pin(0); record.Encoder == nil && pin != nil {
		t.Overrides = append(t.Overrides, "encoder.name="+pin.Name)
	}
	if asked, _ := c.precision(); asked != "" && own != nil && own.Source.DiffersInPrecision(t.Source) {
		t.Overrides = append(t.Overrides, "precision="+string(asked))
	}
	if len(t.Overrides) == 0 {
		return c.ownEvaluation(ctx, tracked, own, t)
	}
	evaluation, err := c.measure(ctx, t)
	if err == nil {
		c.log.Info(fmt.Sprintf("with %s, this is not the run's own evaluation; to show it, give %s@%s", strings.Join(t.Overrides, " and "), r.ID, evaluation.Key))
	}
	return evaluation, err
}

// ownEvaluation returns the run's own evaluation for a task, and measures and records it if need be. Unless the
// run's scores are outdated, none of them changes: it gains a split, or a metric that could not be had before.
// A metric of the user's own follows its code.
func (c *call) ownEvaluation(ctx context.Context, tracked *track.Run, own *results.Evaluation, t task) (evaluation *results.Evaluation, err error) {
	replace, key := true, ""
	switch {
	case own == nil || own.Source.Split != t.Split:
		replace = false
		evaluation, err = c.measure(ctx, t)
	case score.Outdated(own.Signature, own.Items) || len(own.Absent) > 0:
		replace, key = score.Outdated(own.Signature, own.Items), own.Key
		evaluation, err = c.measure(ctx, t)
	default:
		key = own.Key
		evaluation, err = own.Refresh(tracked.Dir)
	}
	if err != nil || evaluation.Key == key {
		return evaluation, err
	}
	return evaluation, run.Amend(tracked, func(fresh *track.Run, record *run.Record) {
		scores, all := evaluation.ScoresByName(), evaluation.ScoresByName()
		maps.Copy(all, fresh.Scores[t.Split])
		if !maps.Equal(all, scores) && !replace {
			return
		}
		if record.Evaluations == nil {
			record.Evaluations = map[string]string{}
		}
		record.Evaluations[t.Split], fresh.Scores[t.Split], fresh.Signatures[t.Split] = evaluation.Key, scores, evaluation.Signature
		fresh.Minimize = slices.DeleteFunc(fresh.Minimize, func(name string) bool { _, scored := scores[name]; return scored })
		for _, metric := range evaluation.Minimize {
			fresh.Minimize = append(fresh.Minimize, string(metric))
		}
	})
}
