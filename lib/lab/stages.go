package lab

import (
	"context"
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/train"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// train finds or makes the runs that an experiment builds on, and then its own.
func (l Lab) train(ctx context.Context, e experiment.Experiment, again bool) (*track.Run, error) {
	if err := e.Validate(); err != nil {
		return nil, err
	}
	var parent *track.Run
	var err error
	switch {
	case e.Ensemble > 1:
		return l.trainEnsemble(ctx, e, again)
	case e.SelfCritical.Epochs > 0:
		first := precursor(e, "base")
		first.SelfCritical = experiment.SelfCritical{}
		if parent, err = l.train(ctx, first, again); err != nil {
			return parent, err
		}
	case e.Train.Init == e.Name:
		return nil, fmt.Errorf("train.init is %q, which would soon mean the new run itself; give the run's id, or set another name", e.Name)
	case e.Train.Init != "":
		if parent, err = l.Store().Find(e.Train.Init); err != nil {
			return nil, fmt.Errorf("train.init: %w", err)
		}
	}
	return l.trainStage(ctx, e, parent, again)
}

// precursor returns e as a step toward itself. It is scored on validation only,
// and by plain beam search.
func precursor(e experiment.Experiment, role string) experiment.Experiment {
	name := []rune(e.Name)
	e.Name = string(name[:min(len(name), 180)]) + "-" + role // a name has a limit
	e.Search = experiment.Search{Beam: e.Search.Beam, LengthPenalty: e.Search.LengthPenalty, MaxWords: e.Search.MaxWords}
	e.Score.Splits = slices.DeleteFunc(slices.Clone(e.Score.Splits), func(split string) bool { return split != dataset.Val })
	return e
}

// inherit gives the model the best weights of the run that it starts from, and
// returns what identifies them.
func (t *training) inherit(parent stored) (string, error) {
	if len(parent.members) > 0 {
		return "", fmt.Errorf("train.init: run %s is an ensemble; start from one of its members, such as %s", parent.run.ID, parent.members[0].Run)
	}
	if fmt.Sprint(parent.settings.Decoder) != fmt.Sprint(t.settings.Decoder) {
		t.say("warning: run %s has other decoder settings, %+v", parent.run.ID, parent.settings.Decoder)
	}
	old, checkpoint, err := parent.rebuild(t.corpus.source, train.Best, func(*model) error { return nil }) // edited code may start from old weights
	if err == nil {
		defer old.close()
		err = train.Inherit(t.Model, old.Model)
	}
	if err != nil {
		return "", fmt.Errorf("cannot start from run %s, which needs the same encoder and decoder settings: %w", parent.run.ID, err)
	}
	t.say("starting from run %s (%s) at epoch %d, with %d more words", parent.run.ID, parent.run.Name, checkpoint.Epoch, t.vocabulary.Len()-parent.vocabulary.Len())
	return lineage(parent.run, checkpoint), nil
}

// lineage identifies the weights of a run's checkpoint.
func lineage(run *track.Run, checkpoint train.Checkpoint) string {
	return fmt.Sprint(run.Fingerprint, "@", checkpoint.Step)
}
