package lab

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/run/stored"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// scoreNew scores the best checkpoint of a run that has just been trained, and records those evaluations as its own.
func (c *call) scoreNew(ctx context.Context, p plan, writer *track.Writer) error {
	checkpoint, err := train.Restore(p.model.Net, writer.Dir(), train.Best)
	if err != nil {
		return err
	}
	scored, err := c.scoreSplits(ctx, p, checkpoint, track.Run{ID: writer.ID(), Dir: writer.Dir(), Name: p.Settings.Name, Tags: p.Settings.Tags}, c.measure)
	if err != nil {
		return err
	}
	for split, scores := range scored.Scores {
		writer.SetScores(split, scored.Signatures[split], scores)
	}
	writer.Amend(scored.Config, scored.Details)
	return nil
}

// scoreFinished returns a finished run as it would be had it been trained with
// the plan's search and score settings. What is on disk keeps its own.
func (c *call) scoreFinished(ctx context.Context, p plan, run *track.Run) (*track.Run, error) {
	c.log.Info(fmt.Sprintf("run %s (%s) has already finished this experiment; %s trains a new one", run.ID, run.Name, advice.For("--again", "Lab.TrainAgain")))
	c.showLive(run.Dir, p)()
	r, err := stored.Open(run, c.log)
	if err != nil {
		return nil, err
	}
	r.Complete(p.manifest(), p.Code)
	checkpoint, err := train.Restore(p.model.Net, run.Dir, train.Best)
	if err != nil {
		return nil, err
	}
	if err := r.CheckWeights(ctx, checkpoint, &p.data); err != nil {
		return nil, err
	}
	return c.scoreSplits(ctx, p, checkpoint, *run, func(ctx context.Context, t task) (*results.Evaluation, error) { return c.evaluate(ctx, r, t) })
}

// scoreSplits judges the plan's model, which holds a checkpoint, on each split that it names.
// It returns a copy of the run with those scores, and the record behind them.
func (c *call) scoreSplits(ctx context.Context, p plan, checkpoint train.Checkpoint, run track.Run, judge func(context.Context, task) (*results.Evaluation, error)) (*track.Run, error) {
	t, err := c.newTask(ctx, &run, p.model, checkpoint, p.Settings, p.data, p.training(run.Dir))
	if err != nil {
		return nil, err
	}
	defer t.engine.Close()
	p.Settings.Name, p.Settings.Tags, p.BestEpoch, p.Evaluations = run.Name, run.Tags, checkpoint.Epoch, map[string]string{}
	run.Scores, run.Signatures = map[string]map[string]float64{}, map[string]string{}
	for _, split := range p.Settings.Score.Splits {
		if images := p.data.Split(split); len(images) == 0 {
			continue
		} else if len(dataset.UsedDrafts(images)) > 0 {
			c.log.Warn(split + " is not scored, since it has no caption by a person")
			continue
		}
		t.Split = split
		evaluation, err := judge(ctx, t)
		if err != nil {
			return nil, err
		}
		c.logScores(evaluation)
		p.Evaluations[split], run.Scores[split], run.Signatures[split] = evaluation.Key, evaluation.ScoresByName(), evaluation.Signature
	}
	run.Config, run.Details, err = p.Encode()
	return &run, err
}

func (c *call) logScores(evaluation *results.Evaluation) {
	source := evaluation.Source
	line := fmt.Sprint("beam ", source.Search.Width())
	if source.Search.Sampling() {
		line = fmt.Sprint("sampling ", source.Search.Width())
	}
	if source.Search.Consensus {
		line += " with consensus"
	}
	if source.Search.Reranks() {
		line += ", reranked (" + source.Search.Rerank + ")"
	}
	if line += ":"; source.Epoch > 0 { // an ensemble has none
		line = fmt.Sprintf("epoch %d, %s", source.Epoch, line)
	}
	for _, metric := range score.Metrics(slices.Collect(maps.Keys(evaluation.Scores))...) {
		if value, ok := evaluation.Scores[metric]; ok {
			line += fmt.Sprintf("  %s %.3f", metric, value)
		}
	}
	c.log.Info(fmt.Sprintf("%s, %s  on %d images", source.Split, line, len(evaluation.Items)))
	for _, warning := range slices.Concat(evaluation.Warnings, evaluation.Caveats()) {
		c.log.Warn(source.Split + ": " + warning)
	}
}
