package lab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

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
	if err := dataset.CheckSplit(split); err != nil {
		return nil, err
	} else if options.Prompt != "" {
		options.Set = append(slices.Clip(options.Set), "model.prompt="+options.Prompt)
	}
	log := l.newLogger()
	stored, err := openRun(run, log)
	if err != nil {
		return nil, err
	}
	settings, err := stored.override(options)
	if err != nil {
		return nil, err
	}
	data, err := l.openCorpus(ctx, settings.Data, stored.networks(settings), log)
	if err != nil {
		return nil, err
	}
	device, err := l.OpenDevice(ctx)
	if err != nil {
		return nil, err
	}
	m, checkpoint, err := stored.load(device, data.features, options.Checkpoint, settings.Search, log)
	if err != nil {
		return nil, err
	}
	defer m.close()
	if err := stored.checkWeights(ctx, checkpoint, &data); err != nil {
		return nil, err
	}

	remembered, err := stored.restoreSplits(ctx, data, settings.Data, options.Data != "", log)
	if err != nil {
		return nil, err
	}
	data.leaveOutTrained(remembered, log)
	t := task{data: data, scoring: settings.Score}
	if t.split, err = data.choose(split); err != nil {
		return nil, err
	}
	if !remembered.sameSplit(data, t.split) {
		t.otherData = cmp.Or(settings.Data.Captions, settings.Data.Dir, settings.Data.Images)
	}
	model := checkpointPredictor{m, checkpoint, settings.Search, data.features, run.Dir, log.status, nil}
	if settings.Model.Prompt != stored.settings.Model.Prompt {
		model.prompt = &settings.Model.Prompt
	}
	return l.evaluate(ctx, run.Dir, model, t, log)
}

// A task is what a model is judged on.
type task struct {
	data    corpus
	split   string
	scoring experiment.Score
	// otherData is where the images and references are, if they are not those that the run was made with.
	otherData string
}

// evaluate judges a model, and stores the evaluation in the run in runDir. If
// that has finished, and this is its own evaluation, it gets the scores.
func (l Lab) evaluate(ctx context.Context, runDir string, model predictor, t task, log *logger) (*results.Evaluation, error) {
	run, err := track.ReadRun(runDir)
	if err != nil {
		return nil, err
	}
	source, err := model.describe(ctx, t.data.Split(t.split))
	if err != nil {
		return nil, err
	}
	source.Run, source.Split, source.Data, source.TrainedOn = run.ID, t.split, t.otherData, t.data.trainedOn[t.split]
	source.Score = &experiment.Score{Protocol: t.scoring.Protocol, Metrics: t.scoring.Metrics}
	measure := func() (*results.Evaluation, error) { return l.measure(ctx, runDir, model, t, source) }

	var evaluation *results.Evaluation
	departures, err := results.Departures(run, source)
	switch {
	case err != nil:
	case len(departures) == 0:
		evaluation, err = ownEvaluation(run, t, measure)
	default:
		evaluation, err = measure()
	}
	if err != nil {
		return nil, err
	}
	logScores(evaluation, log)
	if len(departures) > 0 && log.run == nil { // a run's writer sets its scores itself
		log.say("with %s, this is not the run's own evaluation; to show it, give %s@%s", strings.Join(departures, " and "), run.ID, evaluation.Key)
	}
	return evaluation, nil
}

// ownEvaluation returns the run's own evaluation for a task, and measures and
// records it if need be. Unless the run's scores are outdated, none of them
// changes: it gains a split, or a metric that could not be had before. A metric
// of the user's own follows its code.
func ownEvaluation(run *track.Run, t task, measure func() (*results.Evaluation, error)) (*results.Evaluation, error) {
	d, err := detailsOf(run)
	if err != nil {
		return nil, err
	}
	replace := false
	if d.Evaluations[t.split] != "" {
		own, err := results.Of(run, t.split)
		if err != nil {
			return nil, err
		}
		if replace = score.Outdated(own.Signature, own.Items); !replace && len(own.Absent) == 0 {
			measure, replace = func() (*results.Evaluation, error) { return own.Refresh(run.Dir) }, true
		}
	}
	evaluation, err := measure()
	if err != nil || evaluation.Key == d.Evaluations[t.split] {
		return evaluation, err
	}
	return evaluation, amend(run, func(record *track.Run, d *details) {
		scores, all := byName(evaluation.Scores), byName(evaluation.Scores)
		if maps.Copy(all, record.Scores[t.split]); !maps.Equal(all, scores) && !replace {
			return
		}
		if d.Evaluations == nil {
			d.Evaluations = map[string]string{}
		}
		d.Evaluations[t.split], record.Scores[t.split], record.Signatures[t.split] = evaluation.Key, scores, evaluation.Signature
		record.Minimize = slices.DeleteFunc(record.Minimize, func(name string) bool { _, scored := scores[name]; return scored })
		for _, metric := range evaluation.Minimize {
			record.Minimize = append(record.Minimize, string(metric))
		}
	})
}

func logScores(evaluation *results.Evaluation, log *logger) {
	source := evaluation.Source
	line := fmt.Sprint("beam ", source.Search.Width())
	if source.Search.Sampling() {
		line = fmt.Sprint("sampling ", source.Search.Width())
	}
	if source.Search.Consensus {
		line += " with consensus"
	}
	if line += ":"; source.Epoch > 0 { // an ensemble has none
		line = fmt.Sprintf("epoch %d, %s", source.Epoch, line)
	}
	for _, metric := range score.Metrics(slices.Collect(maps.Keys(evaluation.Scores))...) {
		if value, ok := evaluation.Scores[metric]; ok {
			line += fmt.Sprintf("  %s %.3f", metric, value)
		}
	}
	log.say("%s, %s  on %d images", source.Split, line, len(evaluation.Items))
	for _, warning := range evaluation.Warnings {
		log.say("warning: %s: %s", source.Split, warning)
	}
}
