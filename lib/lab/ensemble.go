package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/lib/dataset"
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
	log := l.newLogger()
	members, err := openMembers(runs, log)
	if err != nil {
		return nil, err
	}
	e, err := members[0].override(options)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(runs))
	for i, run := range runs {
		names[i] = run.Name
	}
	if e.Name, e.Tags, e.Ensemble = strings.Join(names, "+"), nil, len(runs); len(e.Name) > 80 {
		e.Name = fmt.Sprint("ensemble-of-", len(runs))
	}
	if err := errors.Join(dataset.CheckSplit(split), e.Validate()); err != nil {
		return nil, err
	}
	data, inherited, err := l.openSharedCorpus(ctx, e.Data, members, log)
	if err != nil {
		return nil, err
	}
	if _, err := members[0].restoreSplits(ctx, data, e.Data, options.Data != "", log); err != nil {
		return nil, err
	}
	data.leaveOutTrained(inherited, log)
	if split, err = data.choose(split); err != nil {
		return nil, err
	}
	e.Score.Splits = []string{split}
	run, err := l.storeEnsemble(ctx, plan{settings: e, data: data, inherited: inherited}, members, cmp.Or(options.Checkpoint, train.Best), false, log)
	if err != nil {
		return nil, err
	}
	return results.Of(run, split)
}

func (l Lab) trainEnsemble(ctx context.Context, e experiment.Experiment, again bool) (_ *track.Run, err error) {
	runs, log := make([]*track.Run, e.Ensemble), l.newLogger()
	for i := range runs {
		one := stageOf(e, "member")
		one.Seed, one.Ensemble = e.Seed+uint64(i), 0
		fmt.Fprintf(log.status, "member %d of %d\n", i+1, len(runs))
		if runs[i], err = l.train(ctx, one, again); err != nil {
			return runs[i], err
		}
	}
	members, err := openMembers(runs, log)
	if err != nil {
		return nil, err
	}
	data, inherited, err := l.openSharedCorpus(ctx, e.Data, members, log)
	if err != nil {
		return nil, err
	}
	data.leaveOutTrained(inherited, log)
	if err := data.checkLeft(e.Score.Splits...); err != nil {
		return nil, err
	}
	return l.storeEnsemble(ctx, plan{settings: e, data: data, inherited: inherited}, members, train.Best, again, log)
}

func openMembers(runs []*track.Run, log *logger) (members []storedRun, err error) {
	if len(runs) < 2 {
		return nil, errors.New("an ensemble needs two runs or more")
	}
	members = make([]storedRun, len(runs))
	for i, run := range runs {
		switch members[i], err = openRun(run, log); {
		case err != nil:
			return nil, err
		case members[i].settings.Pretrained():
			return nil, fmt.Errorf("run %s is of a pretrained captioner, which cannot be in an ensemble", run.ID)
		case len(members[i].details.Members) > 0:
			return nil, fmt.Errorf("run %s is an ensemble already; name its members: %s", run.ID, strings.Join(members[i].details.Parents, " "))
		case !members[i].vocabulary.Equal(members[0].vocabulary):
			return nil, fmt.Errorf("runs %s and %s know different words; an ensemble needs the same training captions and data.min_count", runs[0].ID, run.ID)
		}
	}
	return members, nil
}

func networksOf(members []storedRun) (networks []member) {
	for _, m := range members {
		networks = append(networks, m.networks(m.settings)...)
	}
	return networks
}

// openSharedCorpus returns data with every member's features, and all that the members remember.
func (l Lab) openSharedCorpus(ctx context.Context, settings experiment.Data, members []storedRun, log *logger) (data corpus, all manifest, err error) {
	data, err = l.openCorpus(ctx, settings, networksOf(members), log)
	for i := 0; i < len(members) && err == nil; i++ {
		var own manifest
		own, err = members[i].manifestOrWarn(ctx, &data, log)
		all = append(all, own...)
	}
	return data, all, err
}

// storeEnsemble loads a checkpoint of each member into one model, keeps that as a
// run unless there is one, and scores it. p has only its settings and data so far.
func (l Lab) storeEnsemble(ctx context.Context, p plan, members []storedRun, which string, again bool, log *logger) (*track.Run, error) {
	device, err := l.OpenDevice(ctx)
	if err != nil {
		return nil, err
	}
	p.details.Members = networksOf(members)
	if p.model, err = newModel(device, p.data.features, p.details.Members, members[0].vocabulary); err != nil {
		return nil, err
	}
	defer p.model.close()
	if err := cmp.Or(p.model.checkFeatures(p.data.features, log), p.model.checkCode(log), p.describe()); err != nil {
		return nil, err
	}
	p.details.Encoder = members[0].details.Encoder
	parts := []string{fmt.Sprint("ensemble ", resultsVersion), p.details.Data}
	for i, m := range members {
		checkpoint, err := train.Restore(p.model.parts[i].Model, m.Dir, which)
		if err == nil {
			err = m.checkWeights(ctx, checkpoint, &p.data)
		}
		if err != nil {
			return nil, err
		}
		parts, p.details.Parents = append(parts, lineage(m.Run, checkpoint)), append(p.details.Parents, m.ID)
	}
	if p.fingerprint, err = cache.Key(parts); err != nil {
		return nil, err
	}
	frequencies, err := score.ReadFrequencies(filepath.Join(members[0].Dir, frequenciesFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // only consensus needs them, and it says so
		return nil, err
	}

	writer, finished, err := l.openWriter(ctx, p, again, log)
	if err != nil {
		return nil, err
	} else if finished != nil {
		return l.scoreFinished(ctx, p, finished, log)
	}
	if err = cmp.Or(p.saveFiles(writer.Dir(), frequencies), train.Store(p.model.net, writer.Dir())); err == nil {
		err = l.scoreNew(ctx, p, writer, log)
	}
	return closeRun(writer, err, log)
}
