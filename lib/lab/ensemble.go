package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/cache"
	"github.com/caplab/caplab/internal/train"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// EvaluateEnsemble is [Lab.Evaluate] for the mean of several runs' predictions.
// They must share a vocabulary, and may differ in encoder and decoder. The data
// and the search are those of the first.
//
// The ensemble is stored as a run of its own, which the evaluation's source
// names, and which captions like any other.
func (l Lab) EvaluateEnsemble(ctx context.Context, runs []*track.Run, split string, options Options) (*results.Evaluation, error) {
	if len(runs) < 2 {
		return nil, errors.New("an ensemble needs two runs or more")
	}
	first, err := l.open(runs[0], options)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(runs))
	for i, run := range runs {
		names[i] = run.Name
	}
	e := first.settings
	if e.Name, e.Tags, e.Ensemble = strings.Join(names, "+"), nil, len(runs); len(e.Name) > 80 {
		e.Name = fmt.Sprint("ensemble-of-", len(runs))
	}
	if err := errors.Join(checkSplit(split), e.Validate()); err != nil {
		return nil, err
	}
	t, err := l.assemble(ctx, e, runs, cmp.Or(options.Checkpoint, train.Best), first.divide)
	if err != nil {
		return nil, err
	}
	defer t.close()
	if split, err = t.corpus.choose(split); err != nil {
		return nil, err
	}
	t.settings.Score.Splits = []string{split}
	run, err := t.keep(ctx, runs[0], false)
	if err != nil {
		return nil, err
	}
	return results.Of(run, split)
}

func (l Lab) trainEnsemble(ctx context.Context, e experiment.Experiment, again bool) (*track.Run, error) {
	runs := make([]*track.Run, e.Ensemble)
	for i := range runs {
		one := precursor(e, "member")
		one.Seed, one.Ensemble = e.Seed+uint64(i), 0
		fmt.Fprintf(l.status(), "member %d of %d\n", i+1, len(runs))
		var err error
		if runs[i], err = l.train(ctx, one, again); err != nil {
			return runs[i], err
		}
	}
	t, err := l.assemble(ctx, e, runs, train.Best, nil)
	if err != nil {
		return nil, err
	}
	defer t.close()
	for _, split := range e.Score.Splits {
		if err := t.corpus.checkLeft(split); err != nil {
			return nil, err
		}
	}
	return t.keep(ctx, runs[0], again)
}

// assemble loads a checkpoint of each run into one model, with e's data.
// divide, if given, settles that data's splits.
func (l Lab) assemble(ctx context.Context, e experiment.Experiment, runs []*track.Run, which string, divide func(context.Context, corpus) (manifest, error)) (_ *training, err error) {
	s, opened := &session{Lab: l, settings: e}, make([]stored, len(runs))
	for i, run := range runs {
		if opened[i], err = l.open(run, Options{}); err != nil {
			return nil, err
		}
		switch {
		case len(opened[i].members) > 0:
			return nil, fmt.Errorf("run %s is an ensemble already; name its members: %s", run.ID, strings.Join(opened[i].details.Parents, " "))
		case !opened[i].vocabulary.Equal(opened[0].vocabulary):
			return nil, fmt.Errorf("runs %s and %s know different words; an ensemble needs the same training captions and data.min_count", runs[0].ID, run.ID)
		}
		s.members = append(s.members, opened[i].member())
	}
	t := &training{}
	if t.corpus, err = s.openCorpus(ctx); err != nil {
		return nil, err
	}
	for _, run := range runs {
		seen, err := s.recallParent(ctx, run, &t.corpus)
		if err != nil {
			return nil, err
		}
		t.inherited = append(t.inherited, seen...)
	}
	if divide != nil {
		if _, err := divide(ctx, t.corpus); err != nil {
			return nil, err
		}
	}
	s.leaveOutTrained(t.corpus, t.inherited)
	if t.model, err = s.newModel(t.corpus.source, opened[0].vocabulary); err != nil {
		return nil, err
	}
	if err := t.checkFeatures(t.corpus.source, s.members); err != nil {
		return nil, err
	}
	if err := t.checkCode(s.members); err != nil {
		return nil, err
	}
	t.details = details{Encoder: s.members[0].Encoder, Features: t.Sizes.Features, Parameters: t.Params.Count(), Members: s.members}
	if t.details.Data, err = t.corpus.digest(); err != nil {
		return nil, err
	}
	parts := []string{fmt.Sprint("ensemble ", resultsVersion), t.details.Data}
	for i, run := range runs {
		checkpoint, err := train.Restore(t.parts[i].Model, run.Dir, which)
		if err != nil {
			return nil, err
		}
		parts, t.details.Parents = append(parts, lineage(run, checkpoint)), append(t.details.Parents, run.ID)
	}
	t.fingerprint, err = cache.Key(parts)
	return t, err
}

// keep stores an assembled ensemble as a run, unless there is one, and scores it.
func (t *training) keep(ctx context.Context, first *track.Run, again bool) (*track.Run, error) {
	frequencies, err := score.ReadFrequencies(filepath.Join(first.Dir, frequenciesFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // only consensus needs them, and it says so
		return nil, err
	}
	t.frequencies = func() *score.Frequencies { return frequencies }
	return t.perform(ctx, again, func(writer *track.Writer) error { return train.Store(t.Model, writer.Dir()) })
}
