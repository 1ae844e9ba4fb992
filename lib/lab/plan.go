package lab

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/internal/run/corpus"
	"github.com/caplab/caplab/internal/run/stored"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// A plan is a run that is ready to be found or made. Nothing in it changes
// from then on, but for the model's weights.
type plan struct {
	run.Record
	data        corpus.Corpus
	model       *model.Model
	identity    stored.Identity // zero for an ensemble
	fingerprint string
	parent      *track.Run      // nil unless it starts from one
	inherited   corpus.Manifest // of the runs whose weights it has
}

// plan reads the data, and builds a model that is ready for its first step.
func (c *call) plan(ctx context.Context, e experiment.Experiment, family *model.Family, parent *track.Run) (p plan, err error) {
	p.Family, p.parent = family.Name, parent
	var start stored.Run
	var origin model.Origin
	if parent != nil {
		if start, err = c.openParent(parent, e, family); err != nil {
			return p, err
		}
		p.Parents, origin.RunDir, origin.MaxTokens = []string{parent.ID}, parent.Dir, start.Record.Settings.Data.MaxWords
	}

	if p.data, err = c.readCorpus(ctx, e.Reading()); err != nil {
		return p, err
	}
	if parent != nil {
		p.inherited, err = start.Manifest(ctx, &p.data)
	} else {
		p.inherited, err = stored.ManifestOf(e.Model)
	}
	if err != nil {
		return p, err
	}
	p.data.LeaveOutTrained(p.inherited, c.log)
	if p.Settings, err = suitToData(e, p.data, c.log); err != nil {
		return p, err
	}

	source, err := c.openSource(ctx, p.Networks(""), p.data.Features)
	if err != nil {
		return p, err
	}
	origin.Captions = dataset.Captions(p.data.Split(dataset.Train))
	if p.model, err = source.Build(p.Networks(""), origin); err != nil {
		return p, err
	}
	p.Settings.Data.MaxWords = p.model.Networks[0].Settings.Data.MaxWords
	var weights string
	if parent != nil {
		weights, err = c.inherit(p.model, start)
	} else if e.Train.Init != "" {
		c.log.Info(fmt.Sprintf("starting from the adapter in %s; caplab cannot tell which images that was trained on", e.Train.Init))
		p.Adapter, err = family.ReadAdapter(ctx, e.Train.Init, p.model.Net, e)
		weights = p.Adapter
	}
	if err != nil {
		return p, fmt.Errorf("train.init: %w", err)
	}
	err = p.identify(weights)
	return p, err
}

func (c *call) openParent(parent *track.Run, e experiment.Experiment, family *model.Family) (stored.Run, error) {
	r, err := stored.Open(parent, c.log)
	switch own := r.Record.Settings; {
	case err != nil:
		return r, err
	case r.Family != family || own.LoRA.Resolved() != e.LoRA.Resolved():
		return r, fmt.Errorf("train.init: run %s has another kind of model, or other lora settings", r.ID)
	case len(r.Record.Members) > 0:
		return r, fmt.Errorf("train.init: run %s is an ensemble; start from one of its members, such as %s", r.ID, r.Record.Members[0].Run)
	case fmt.Sprint(own.Decoder) != fmt.Sprint(e.Decoder):
		c.log.Warn(fmt.Sprintf("run %s has other decoder settings, %+v", r.ID, own.Decoder))
	}
	return r, nil
}

// suitToData returns the settings with which e can be trained on data, or says why there are none.
func suitToData(e experiment.Experiment, data corpus.Corpus, log *slog.Logger) (experiment.Experiment, error) {
	if err := cmp.Or(data.CheckLeft(dataset.Val), data.CheckLeft(e.Score.Splits...)); err != nil {
		return e, err
	}
	images, val := len(data.Split(dataset.Train)), len(data.Split(dataset.Val))
	if e.Train.Epochs+e.SelfCritical.Epochs > 0 && (images == 0 || val == 0) {
		return e, fmt.Errorf("training needs at least one image in each of train and val, and the data has %d and %d", images, val)
	}
	if val == 1 && (e.Train.BestBy == "cider" || e.Train.StopBy == "cider") {
		log.Warn("CIDEr is undefined for a single val image, so the loss decides in its place")
		e.Train.BestBy, e.Train.StopBy = "loss", ""
	}
	if len(dataset.UsedDrafts(data.Split(dataset.Val))) > 0 {
		log.Info("val has only drafts, so the loss on them chooses the epoch")
		e.Train.BestBy, e.Train.StopBy = "loss", ""
	}
	if data.Features != nil {
		if e.Encoder.Grid > 0 && data.Features.Shape().Cells == 0 {
			log.Info("the precomputed features have no grid, so encoder.grid is 0")
		}
		e.Encoder.Grid = 0
	}
	return e, nil
}

// inherit gives a model the best weights of the run that it starts from, and
// returns what identifies them. The decoder's code may have been edited since.
func (c *call) inherit(m *model.Model, parent stored.Run) (string, error) {
	var checkpoint train.Checkpoint
	old, err := parent.Build(m.Source, parent.Record.Networks(parent.ID))
	if err == nil {
		defer old.Close()
		checkpoint, err = train.Restore(old.Net, parent.Dir, train.Best)
	}
	if err == nil {
		err = train.Inherit(m.Net, old.Net)
	}
	if err != nil {
		return "", fmt.Errorf("cannot start from run %s, which needs the same encoder and decoder settings: %w", parent.ID, err)
	}
	c.log.Info(fmt.Sprintf("starting from run %s (%s) at epoch %d, with %d more words", parent.ID, parent.Name, checkpoint.Epoch, m.Net.Sizes.Vocabulary-old.Net.Sizes.Vocabulary))
	return parent.Lineage(checkpoint), nil
}

// describe fills in what every run records of its model and its data.
func (p *plan) describe() (err error) {
	p.Encoder, p.Features, p.Parameters = p.model.Pin(0), spec.Shape(p.model.Net.Sizes.Features), p.model.Net.Params.Count()
	p.Drafts = dataset.UsedDrafts(p.data.Split(dataset.Train, dataset.Val, dataset.Test))
	for _, source := range p.data.Sources() {
		p.Read = append(p.Read, run.Reading{File: filepath.Base(source.Path), Format: source.Format, Fields: source.Fields})
	}
	p.Data, err = p.data.Digest()
	return err
}

// identify completes the plan of a single network, whose first weights are known by parent.
func (p *plan) identify(parent string) (err error) {
	if err := p.describe(); err != nil {
		return err
	}
	if p.Code, err = p.model.Code(0); err != nil {
		return err
	} else if p.Code == "" {
		p.Model = p.model.Family.Version(p.Settings)
	}
	if p.Objective, err = objectiveDigest(p.model.Device, p.Settings, p.data.Split(dataset.Val)); err != nil {
		return err
	}
	if p.identity, err = stored.Identify(p.Record, p.model, parent); err != nil {
		return err
	}
	p.fingerprint, err = cache.Key(p.identity)
	return err
}

// keepStoredSplits returns p, or else the plan of a stored run of its experiment whose splits keep only exact copies together.
func (c *call) keepStoredSplits(ctx context.Context, p plan) plan {
	if len(p.data.Twins) == 0 {
		return p
	}
	runs, _ := c.Store().List() // a damaged run is one that cannot be reused
	wanted, _ := p.Settings.Digest()
	isCandidate := func(tracked *track.Run) bool {
		r, _ := run.Read(tracked)
		digest, _ := r.Settings.Digest()
		return r.ExactTwins && digest == wanted
	}
	if slices.ContainsFunc(runs, p.isOf) || !slices.ContainsFunc(runs, isCandidate) {
		return p
	}
	e, quiet := p.Settings, c.Lab
	e.Data.Twins, quiet.Status = experiment.ExactTwins, io.Discard
	exact, err := quiet.begin().plan(ctx, e, p.model.Family, p.parent)
	if err != nil {
		return p
	}
	i := slices.IndexFunc(runs, func(tracked *track.Run) bool { return isCandidate(tracked) && exact.isOf(tracked) })
	if i < 0 {
		exact.model.Close()
		return p
	}
	c.log.Warn(fmt.Sprintf("run %s keeps the splits of an earlier caplab, in which a held-out image may have a twin in training; %s trains with the twins together",
		runs[i].ID, advice.For("--again", "Lab.TrainAgain")))
	p.model.Close()
	return exact
}

// isOf reports whether a run is the plan's, and has not failed.
func (p plan) isOf(tracked *track.Run) bool {
	return tracked.Status != track.Failed && (tracked.Fingerprint == p.fingerprint || p.identity.Matches(tracked, p.Record, p.parent))
}

func (p plan) manifest() corpus.Manifest { return p.data.Manifest(p.learns(), p.inherited) }

// learns reports whether the run itself trains.
func (p plan) learns() bool {
	return len(p.Members) == 0 && p.Settings.Train.Epochs+p.Settings.SelfCritical.Epochs > 0
}
