package lab

import (
	"context"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/lib/track"
)

// scoreNew scores the best checkpoint of a run that has just been trained, and records that.
func (l Lab) scoreNew(ctx context.Context, p plan, writer *track.Writer, log *logger) error {
	run, err := track.ReadRun(writer.Dir())
	if err != nil {
		return err
	}
	if run, err = l.scoreBest(ctx, p, run, log); err != nil {
		return err
	}
	for split, scores := range run.Scores {
		writer.SetScores(split, run.Signatures[split], scores)
	}
	writer.Amend(run.Config, run.Details)
	return nil
}

// scoreFinished returns a finished run as it would be had it been trained with
// the plan's search and score settings. What is on disk keeps its own.
func (l Lab) scoreFinished(ctx context.Context, p plan, run *track.Run, log *logger) (*track.Run, error) {
	log.say("run %s (%s) has already finished this experiment; %s trains a new one", run.ID, run.Name, advice.For("--again", "Lab.TrainAgain"))
	l.showLive(run.Dir, p)()
	p.upgrade(run)
	return l.scoreBest(ctx, p, run, log)
}

// scoreBest evaluates a run's best checkpoint on each split that the plan names.
// It returns a copy of the run with those scores, and the settings and details behind them.
func (l Lab) scoreBest(ctx context.Context, p plan, run *track.Run, log *logger) (*track.Run, error) {
	checkpoint, err := train.Restore(p.model.net, run.Dir, train.Best)
	if err != nil {
		return nil, err
	}
	if err := checkScored(ctx, run, checkpoint, p.data); err != nil {
		return nil, err
	}
	scored, settings, d := *run, p.settings, p.details
	settings.Name, settings.Tags = run.Name, run.Tags
	d.BestEpoch, d.Evaluations = checkpoint.Epoch, map[string]string{}
	scored.Scores, scored.Signatures = map[string]map[string]float64{}, map[string]string{}
	model := checkpointPredictor{p.model, checkpoint, settings.Search, p.data.features, run.Dir, log.status, nil}
	for _, split := range settings.Score.Splits {
		if len(p.data.Split(split)) == 0 {
			continue
		}
		evaluation, err := l.evaluate(ctx, run.Dir, model, task{p.data, split, settings.Score, ""}, log)
		if err != nil {
			return nil, err
		}
		d.Evaluations[split], scored.Scores[split], scored.Signatures[split] = evaluation.Key, byName(evaluation.Scores), evaluation.Signature
	}
	scored.Config, scored.Details, err = marshal(settings, d)
	return &scored, err
}
