package lab

import (
	"context"
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// Train takes an experiment from its raw files to a scored run. If the same
// experiment has finished before, that run is returned, scored under e's search
// and score settings; if it was interrupted, it is resumed.
//
// The first stage of a self-critical experiment, and each member of an
// ensemble, is a run of its own, found or trained in the same way.
//
// In a notebook it charts the run as it trains.
//
// When ctx ends, the run is saved and returned with the context's error.
func (l Lab) Train(ctx context.Context, e experiment.Experiment) (*track.Run, error) {
	return l.train(ctx, e, false)
}

// TrainAgain is [Lab.Train], but always makes new runs.
func (l Lab) TrainAgain(ctx context.Context, e experiment.Experiment) (*track.Run, error) {
	return l.train(ctx, e, true)
}

// train finds or makes the runs that an experiment builds on, and then its own.
func (l Lab) train(ctx context.Context, e experiment.Experiment, again bool) (parent *track.Run, err error) {
	family, err := model.Choose(ctx, &e, l.status())
	if err != nil {
		return nil, err
	}
	switch {
	case e.Ensemble > 1:
		return l.trainEnsemble(ctx, e, again)
	case e.SelfCritical.Epochs > 0:
		first := stageOf(e, "base")
		first.SelfCritical = experiment.SelfCritical{}
		if parent, err = l.train(ctx, first, again); err != nil {
			return parent, err
		}
	case e.Train.Init == e.Name:
		return nil, fmt.Errorf("train.init is %q, which would soon mean the new run itself; give the run's id, or set another name", e.Name)
	case e.Train.Init != "" && !isAdapter(e.Train.Init, family):
		if parent, err = l.findParent(e.Train.Init); err != nil {
			return nil, fmt.Errorf("train.init: %w", err)
		}
	}
	return l.begin().trainRun(ctx, e, family, parent, again)
}

// findParent returns the run that train.init means. One that others have started from under a name keeps
// that meaning once it is renamed, until a later run has the name, so that their experiments do not train again.
func (l Lab) findParent(ref string) (*track.Run, error) {
	found, err := l.Store().Find(ref)
	if err != nil || found.Name != ref {
		return found, err
	}
	runs, _ := l.Store().List() // a damaged run is named where runs are listed
	for _, renamed := range slices.Backward(runs) {
		if slices.Contains(renamed.Former, ref) && renamed.Created.After(found.Created) && slices.ContainsFunc(runs, func(child *track.Run) bool {
			record, _ := run.Read(child)
			return record.Settings.Train.Init == ref && slices.Contains(record.Parents, renamed.ID)
		}) {
			return renamed, nil
		}
	}
	return found, nil
}

// isAdapter is false for a pack, which is one, but knows more as a run.
func isAdapter(dir string, family *model.Family) bool {
	_, err := track.ReadRun(dir)
	return err != nil && family.IsAdapter != nil && family.IsAdapter(dir)
}

// stageOf returns e as a step toward itself. It is scored on validation only,
// and by plain beam search, which gains nothing from the width that reranking needs.
func stageOf(e experiment.Experiment, role string) experiment.Experiment {
	name := []rune(e.Name)
	e.Name = string(name[:min(len(name), 180)]) + "-" + role // a name has a limit
	if e.Search.Reranks() {
		e.Search.Beam = min(e.Search.Beam, experiment.Default().Search.Beam)
	}
	e.Search = experiment.Search{Beam: e.Search.Beam, LengthPenalty: e.Search.LengthPenalty, MaxWords: e.Search.MaxWords}
	e.Score.Splits = slices.DeleteFunc(slices.Clone(e.Score.Splits), func(split string) bool { return split != dataset.Val })
	return e
}

// trainRun makes one run, which starts from parent's weights unless that is nil.
func (c *call) trainRun(ctx context.Context, e experiment.Experiment, family *model.Family, parent *track.Run, again bool) (*track.Run, error) {
	// Read the data, build the model, and work out which run this is.
	p, err := c.plan(ctx, e, family, parent)
	if err != nil {
		return nil, err
	}
	if !again {
		p = c.keepStoredSplits(ctx, p)
	}
	defer p.model.Close()

	// If it has finished before, there is nothing to train.
	run, err := c.findEarlier(p, again)
	if err != nil {
		return nil, err
	} else if run != nil && run.Status == track.Finished {
		return c.scoreFinished(ctx, p, run)
	}

	// Encode the images before the run starts, so that its time is that of training.
	job, err := c.newJob(ctx, p)
	if err != nil {
		return nil, err
	}

	// Train, and score the best checkpoint.
	return c.record(ctx, p, again, countFrequencies(job.Train.Captions, p.model.Net.Tokenizer), func(writer *track.Writer) error {
		if !p.learns() {
			return train.Store(p.model.Net, writer.Dir())
		}
		return fit(ctx, p, job, writer)
	})
}
