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
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/run/stored"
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
	c := l.begin()
	members, err := c.openMembers(runs)
	if err != nil {
		return nil, err
	}
	e, err := options.applyToRun(members[0], evaluating)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(runs))
	for i, run := range runs {
		names[i] = run.Name
	}
	e.Name, e.Tags, e.Ensemble = strings.Join(names, "+"), nil, len(runs)
	if len(e.Name) > 80 {
		e.Name = fmt.Sprint("ensemble-of-", len(runs))
	}
	if err := errors.Join(dataset.CheckSplit(split), e.Validate()); err != nil {
		return nil, err
	}
	p, err := c.planEnsemble(ctx, e, members)
	if err != nil {
		return nil, err
	}
	if _, err := members[0].RestoreSplits(ctx, p.data, e.Data, options.Data != ""); err != nil {
		return nil, err
	}
	p.data.LeaveOutTrained(p.inherited, c.log)
	if split, err = p.data.Choose(split); err != nil {
		return nil, err
	}
	p.Settings.Score.Splits = []string{split}
	run, err := c.storeEnsemble(ctx, p, members, cmp.Or(options.Checkpoint, train.Best), false)
	if err != nil {
		return nil, err
	}
	return results.Of(run, split)
}

func (l Lab) trainEnsemble(ctx context.Context, e experiment.Experiment, again bool) (_ *track.Run, err error) {
	runs := make([]*track.Run, e.Ensemble)
	for i := range runs {
		one := stageOf(e, "member")
		one.Seed, one.Ensemble = e.Seed+uint64(i), 0
		fmt.Fprintf(l.status(), "member %d of %d\n", i+1, len(runs))
		if runs[i], err = l.train(ctx, one, again); err != nil {
			return runs[i], err
		}
	}
	c := l.begin()
	members, err := c.openMembers(runs)
	if err != nil {
		return nil, err
	}
	e.Data.MaxWords = members[0].Record.Settings.Data.MaxWords
	p, err := c.planEnsemble(ctx, e, members)
	if err != nil {
		return nil, err
	}
	p.data.LeaveOutTrained(p.inherited, c.log)
	if err := p.data.CheckLeft(e.Score.Splits...); err != nil {
		return nil, err
	}
	return c.storeEnsemble(ctx, p, members, train.Best, again)
}

func (c *call) openMembers(runs []*track.Run) (members []stored.Run, err error) {
	if len(runs) < 2 {
		return nil, errors.New("an ensemble needs two runs or more")
	}
	for _, run := range runs {
		member, err := stored.Open(run, c.log)
		if err != nil {
			return nil, err
		} else if len(member.Record.Members) > 0 {
			return nil, fmt.Errorf("run %s is an ensemble already; name its members: %s", run.ID, strings.Join(member.Record.Parents, " "))
		}
		joined := member.Record.Settings
		joined.Ensemble = len(runs)
		if err := member.Family.Check(joined); err != nil {
			return nil, fmt.Errorf("run %s cannot be in an ensemble: %w", run.ID, err)
		}
		members = append(members, member)
	}
	return members, nil
}

// planEnsemble returns a plan that has its members, its data and all that they remember, but no model yet.
func (c *call) planEnsemble(ctx context.Context, e experiment.Experiment, members []stored.Run) (p plan, err error) {
	p.Settings, p.Family = e, members[0].Family.Name
	if p.data, err = c.readCorpus(ctx, e.Reading()); err != nil {
		return p, err
	}
	for _, member := range members {
		own, err := member.Manifest(ctx, &p.data)
		if err != nil {
			return p, err
		}
		p.inherited, p.Parents = append(p.inherited, own...), append(p.Parents, member.ID)
		p.Members = append(p.Members, stored.Moved(member.Record.Networks(member.ID), members[0].Record.Settings.Encoder, e.Encoder)...)
	}
	return p, nil
}

// storeEnsemble loads a checkpoint of each member into one model, keeps that as a run unless there is one, and scores it.
func (c *call) storeEnsemble(ctx context.Context, p plan, members []stored.Run, which string, again bool) (*track.Run, error) {
	source, err := c.openSource(ctx, p.Members, p.data.Features)
	if err != nil {
		return nil, err
	}
	origins := make([]model.Origin, len(members))
	for i, member := range members {
		origins[i].RunDir = member.Dir
	}
	if p.model, err = source.Build(p.Members, origins...); err != nil {
		return nil, err
	}
	defer p.model.Close()
	if err := cmp.Or(p.model.CheckFeatures(c.log), p.model.CheckCode(c.log), p.describe()); err != nil {
		return nil, err
	}
	p.Encoder = members[0].Record.Encoder
	parts := []string{fmt.Sprint("ensemble ", spec.ResultsVersion), p.Data}
	for i, member := range members {
		checkpoint, err := train.Restore(p.model.Members[i].Model, member.Dir, which)
		if err == nil {
			err = member.CheckWeights(ctx, checkpoint, &p.data)
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, member.Lineage(checkpoint))
	}
	if p.fingerprint, err = cache.Key(parts); err != nil {
		return nil, err
	}
	frequencies, err := score.ReadFrequencies(filepath.Join(members[0].Dir, model.FrequenciesFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // only consensus and neighbours need them, and say so
		return nil, err
	}
	return c.record(ctx, p, again, frequencies, func(writer *track.Writer) error { return train.Store(p.model.Net, writer.Dir()) })
}
