package lab

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// The first release recorded no manifest, no checksum of a checkpoint, no digest of
// a user's decoder and no version of a built-in one. This file works them out.

// wasReleasedAs reports whether run is the first release's run of the plan. Its
// fingerprint is of a built-in model's graph, which is now version 1 of that model.
func (p plan) wasReleasedAs(run *track.Run) bool {
	if p.identity.Model == "" || run.DataFingerprint != p.details.Data || strings.HasPrefix(run.Fingerprint, packPrefix) {
		return false
	}
	settings, settingsErr := results.Settings(run)
	d, detailsErr := detailsOf(run)
	if settingsErr != nil || detailsErr != nil || settings.Decoder == nil || d.Code != "" || !slices.Equal(d.Parents, p.details.Parents) {
		return false
	}
	// A parent that has trained on since has other weights.
	if p.parent != nil && slices.ContainsFunc(p.parent.Attempts, func(a track.Attempt) bool { return a.Started.After(run.Created) }) {
		return false
	}
	id, err := newIdentity(settings, d.Encoder, run.DataFingerprint, p.identity.Parent)
	id.Version, id.Model = 2, cmp.Or(d.Model, settings.Decoder.Name()+"@1")
	return err == nil && id == p.identity
}

// upgrade gives a finished run of the plan what it lacks. Where its folder cannot be written, it serves as it is.
func (p plan) upgrade(run *track.Run) {
	if path := filepath.Join(run.Dir, manifestFile); !fileio.Exists(path) {
		_ = fileio.WriteParquet(path, p.manifest())
	}
	if d, err := detailsOf(run); err == nil && d.Code != p.details.Code {
		_ = amend(run, func(_ *track.Run, d *details) { d.Code = p.details.Code })
	}
}

// rebuildManifest makes and stores a manifest, if the run's data is as it was. Otherwise it returns nil.
func (r storedRun) rebuildManifest(ctx context.Context, atHand *corpus, log *logger) (manifest, error) {
	data, found := r.trainingData(ctx, atHand)
	if !found {
		return nil, ctx.Err()
	}
	var inherited manifest
	for _, id := range r.details.Parents {
		run, err := track.ReadRun(filepath.Join(filepath.Dir(r.Dir), filepath.Base(id)))
		if err != nil {
			warnUnknownTraining(id, log)
			continue
		}
		parent, err := openRun(run, log)
		if err != nil {
			return nil, err
		}
		rows, err := parent.manifestOrWarn(ctx, &data, log)
		if err != nil {
			return nil, err
		}
		inherited = append(inherited, rows...)
	}
	rows := data.manifest(true, inherited)
	_ = fileio.WriteParquet(filepath.Join(r.Dir, manifestFile), rows) // in a folder that cannot be written, it is made each time
	return rows, nil
}

// trainingData looks for data with the run's fingerprint: that at hand, or else the run's own.
func (r storedRun) trainingData(ctx context.Context, atHand *corpus) (data corpus, found bool) {
	same := func(c corpus) bool {
		digest, err := c.digest()
		return err == nil && digest == r.DataFingerprint
	}
	if atHand != nil && same(*atHand) {
		return *atHand, true
	}
	r.settings.Data.Twins = experiment.ExactTwins
	data, err := readCorpus(ctx, r.settings.Data, func() (featureSource, error) {
		if path := r.settings.Data.Features; path != "" {
			return openPrecomputed(ctx, path, nil)
		}
		return encoders{}, nil // hashing files takes none
	})
	return data, err == nil && same(data)
}

func warnUnknownTraining(id string, log *logger) {
	log.say("warning: run %s has no record of its training images, and its data is changed or gone, so they cannot be left out of scores", id)
}

// keepToScored divides data for a run that has no manifest. Its own evaluations
// name the images that it is sure not to have trained on.
func (r storedRun) keepToScored(data corpus, log *logger) error {
	splits := map[string]string{}
	for split := range r.details.Evaluations {
		evaluation, err := results.Of(r.Run, split)
		if err != nil {
			return err
		}
		for _, item := range evaluation.Items {
			splits[item.ID] = split
		}
	}
	for i, image := range data.Images {
		if split, scored := splits[image.ID]; scored {
			data.Images[i].Split = split
		} else if r.details.Evaluations[image.Split] != "" || image.Drawn && heldOut(image.Split) {
			data.Images[i].Split = ""
		}
	}
	log.say("warning: the data has changed since run %s, which has no record of its splits; of a split that is drawn, only the images that it was scored on can be used", r.ID)
	return nil
}

// checkWeights is [checkScored] where the run's data has yet to be found.
func (r storedRun) checkWeights(ctx context.Context, checkpoint train.Checkpoint, atHand *corpus) error {
	if checkpoint.Verified || len(r.details.Evaluations) == 0 {
		return nil
	}
	data, found := r.trainingData(ctx, atHand)
	if !found {
		return ctx.Err()
	}
	return checkScored(ctx, r.Run, checkpoint, data)
}

// checkScored refuses a checkpoint with no checksum if it is not the file with
// which the run was scored on its data. An evaluation's key covers that file.
func checkScored(ctx context.Context, run *track.Run, checkpoint train.Checkpoint, data corpus) error {
	d, err := detailsOf(run)
	if err != nil || checkpoint.Verified || len(d.Evaluations) == 0 {
		return err
	}
	split := slices.Max(slices.Collect(maps.Keys(d.Evaluations)))
	own, err := results.Of(run, split)
	if err != nil {
		return err
	}
	images := data.Split(split)
	renamed := !slices.EqualFunc(own.Items, images, func(item score.Item, image dataset.Image) bool { return item.ID == image.ID })
	if checkpoint.Step != own.Source.Step || renamed {
		return nil
	}
	for version := resultsVersion; version > 0; version-- {
		if key, err := decodingKey(ctx, version, checkpoint, own.Source.Search, images); err != nil || key == own.Source.Decoding {
			return err
		}
	}
	return fmt.Errorf("%s is damaged: it is not the file with which the run was scored; restore it from a copy, or train again", checkpoint.Path)
}

// checkCode is [model.checkCode], but where the run has no digest of its
// decoder it works the fingerprint out again, which covers the code too.
func (r storedRun) checkCode(m *model, features featureSource, log *logger) error {
	sameKind := (r.details.Encoder == nil) == (features.inputs()[0].pin() == nil)
	if r.details.Code != "" || r.settings.BuiltInVersion() != "" || len(r.details.Parents) > 0 || !sameKind {
		return m.checkCode(log)
	}
	id, err := m.identify(features, r.DataFingerprint, "")
	if err != nil {
		return err
	}
	fingerprint, err := cache.Key(id)
	if err == nil && fingerprint != strings.TrimPrefix(r.Fingerprint, packPrefix) {
		return changedCode(m.networks[0])
	}
	return err
}

// planAsReleased returns the plan of a released caplab's run of the same experiment, if there
// is one. Those joined no twins but exact copies, so on data that has any, their splits differ.
func (l Lab) planAsReleased(ctx context.Context, p plan, log *logger) (released plan, found bool) {
	runs, _ := l.Store().List() // a damaged run is one that cannot be reused
	wanted, _ := p.settings.Digest()
	runs = slices.DeleteFunc(runs, func(run *track.Run) bool {
		settings, err := results.Settings(run)
		digest, _ := settings.Digest()
		return err != nil || digest != wanted || gjson.GetBytes(run.Config, "data.twins").Exists()
	})
	if len(p.data.Twins) == 0 || len(runs) == 0 {
		return p, false
	}
	e := p.settings
	e.Data.Twins = experiment.ExactTwins
	released, err := l.planRun(ctx, e, p.parent, &logger{status: io.Discard})
	if err != nil {
		return p, false
	}
	run, _ := l.findEarlier(released, false)
	if run == nil || !slices.ContainsFunc(runs, func(other *track.Run) bool { return other.ID == run.ID }) {
		released.model.close()
		return p, false
	}
	log.say("warning: run %s keeps the splits of an earlier caplab, in which a held-out image may have a twin in training; %s trains with the twins together",
		run.ID, advice.For("--again", "Lab.TrainAgain"))
	return released, true
}
