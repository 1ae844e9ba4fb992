package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/caplab/caplab/internal/disk"
	"github.com/caplab/caplab/internal/durable"
	"github.com/caplab/caplab/internal/train"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// perform claims the run, has work leave its checkpoints there, and scores the best.
func (t *training) perform(ctx context.Context, again bool, work func(*track.Writer) error) (*track.Run, error) {
	writer, finished, err := t.claim(ctx, again)
	if err != nil {
		return nil, err
	} else if finished != nil {
		return t.reuse(ctx, finished)
	}
	t.logTo(writer)
	defer t.watch(writer.Dir())()
	if err := errors.Join(t.keepWords(writer.Dir()), t.keepManifest(writer.Dir())); err != nil {
		return t.conclude(writer, err)
	}
	if err := work(writer); err != nil {
		return t.conclude(writer, err)
	}
	scored := &track.Run{ID: writer.ID(), Dir: writer.Dir()}
	if err := t.score(ctx, scored); err != nil {
		return t.conclude(writer, err)
	}
	for split, scores := range scored.Scores {
		writer.SetScores(split, scored.Signatures[split], scores)
	}
	writer.Amend(scored.Config, scored.Details)
	return t.conclude(writer, nil)
}

// watch charts a run in a notebook, until it is stopped.
func (t *training) watch(runDir string) (stop func()) {
	switch {
	case t.sweeping || len(t.members) > 0:
		return func() {}
	case t.settings.SelfCritical.Epochs > 0:
		return chart.Live(runDir, "train/reward", "val/cider")
	}
	return chart.Live(runDir, "train/loss", "val/loss", "val/cider")
}

// conclude closes the run. Only divergence fails it, since that would recur:
// after any other error, such as a full disk, its checkpoints are still good.
func (t *training) conclude(writer *track.Writer, cause error) (*track.Run, error) {
	status := track.Finished
	switch {
	case errors.Is(cause, train.ErrDiverged):
		status, cause = track.Failed, fmt.Errorf("run %s failed: %w", writer.ID(), cause)
	case errors.Is(cause, context.Canceled):
		status = track.Interrupted
		t.say("run %s is saved; train the same experiment again to resume it", writer.ID())
	case cause != nil:
		status, cause = track.Interrupted, fmt.Errorf("run %s stopped: %w", writer.ID(), cause)
	}
	if cause != nil {
		writer.Print(cause.Error())
	}
	run, err := writer.Close(status, cause)
	return run, errors.Join(cause, err)
}

// reuse returns a finished run as it would be had it been trained with the
// present search and score settings. What is on disk keeps its own.
func (t *training) reuse(ctx context.Context, run *track.Run) (*track.Run, error) {
	t.say("run %s (%s) has already finished this experiment; --again trains a new one", run.ID, run.Name)
	t.settings.Name, t.settings.Tags = run.Name, run.Tags
	t.watch(run.Dir)()
	t.complete(run)
	if err := t.score(ctx, run); err != nil {
		return nil, err
	}
	return run, nil
}

// complete gives a run of the first release what later ones record. Where its
// folder cannot be written, the run serves as it is.
func (t *training) complete(run *track.Run) {
	if !disk.Exists(filepath.Join(run.Dir, manifestFile)) {
		_ = t.keepManifest(run.Dir)
	}
	var stored details
	if json.Unmarshal(run.Details, &stored) == nil && stored.Code != t.details.Code {
		_ = amend(run, func(_ *track.Run, d *details) { d.Code = t.details.Code })
	}
}

func (t *training) keepManifest(runDir string) error {
	return durable.WriteParquet(filepath.Join(runDir, manifestFile), t.corpus.manifest(len(t.members) == 0, t.inherited))
}

// score evaluates the run's best checkpoint on each split that the settings
// name. It puts the scores in run, with the settings and details behind them.
func (t *training) score(ctx context.Context, run *track.Run) error {
	checkpoint, err := train.Restore(t.Model, run.Dir, train.Best)
	if err != nil {
		return err
	}
	t.details.BestEpoch, t.details.Evaluations = checkpoint.Epoch, map[string]string{}
	run.Scores, run.Signatures = map[string]map[string]float64{}, map[string]string{}
	for _, split := range t.settings.Score.Splits {
		if len(t.corpus.Split(split)) == 0 {
			continue
		}
		evaluation, err := t.evaluate(ctx, t.corpus, run, checkpoint, split, true)
		if err != nil {
			return err
		}
		t.details.Evaluations[split], run.Scores[split], run.Signatures[split] = evaluation.Key, byName(evaluation.Scores), evaluation.Signature
	}
	spec, err := t.spec()
	run.Config, run.Details = spec.Config, spec.Details
	return err
}

// keepWords stores what captioning needs of the training captions.
func (t *training) keepWords(runDir string) error {
	if frequencies := t.frequencies(); frequencies != nil {
		if err := frequencies.Save(filepath.Join(runDir, frequenciesFile)); err != nil {
			return err
		}
	}
	return durable.WriteJSON(filepath.Join(runDir, vocabularyFile), t.vocabulary)
}

func byName(scores map[score.Metric]float64) map[string]float64 {
	named := map[string]float64{}
	for metric, value := range scores {
		named[string(metric)] = value
	}
	return named
}
