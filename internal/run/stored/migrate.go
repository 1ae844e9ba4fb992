package stored

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/records"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/internal/run/corpus"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A run of format 1 may lack a manifest, a checksum of its checkpoints and a digest of a user's
// decoder, and its fingerprint may be of a built-in model's graph. This file makes up for each.

// Matches reports whether a run has this identity, whatever its fingerprint. wanted is the
// record behind the identity, and parent the run that it starts from, or nil.
func (id Identity) Matches(tracked *track.Run, wanted run.Record, parent *track.Run) bool {
	if id.Model == "" || tracked.DataFingerprint != wanted.Data || strings.HasPrefix(tracked.Fingerprint, packPrefix) {
		return false
	}
	r, err := run.Read(tracked)
	if err != nil || r.Adapter != wanted.Adapter || !slices.Equal(r.Parents, wanted.Parents) {
		return false
	}
	// A parent that has trained on since has other weights.
	if parent != nil && slices.ContainsFunc(parent.Attempts, func(a track.Attempt) bool { return a.Started.After(tracked.Created) }) {
		return false
	}
	own, err := identityOf(r, id.Parent)
	own.Version = 2 // the only one under which a fingerprint may be of the graph
	return err == nil && own == id
}

// Complete gives a finished run the manifest and the digest of its code, if it lacks them. Where its folder cannot be written, it serves as it is.
func (r Run) Complete(manifest corpus.Manifest, code string) {
	if !fileio.Exists(filepath.Join(r.Dir, manifestFile)) {
		_ = WriteManifest(r.Dir, manifest)
	}
	if r.Record.Code != code {
		_ = run.Amend(r.Run, func(_ *track.Run, record *run.Record) { record.Code = code })
	}
}

// rebuildManifest makes and stores a manifest, if the run's data is as it was. Otherwise it returns nil.
func (r Run) rebuildManifest(ctx context.Context, atHand *corpus.Corpus) (corpus.Manifest, error) {
	data, found := r.trainingData(ctx, atHand)
	if !found {
		return nil, ctx.Err()
	}
	var inherited corpus.Manifest
	for _, id := range r.Record.Parents {
		tracked, err := track.ReadRun(filepath.Join(filepath.Dir(r.Dir), filepath.Base(id)))
		if err != nil {
			r.warnUnknownTraining(id)
			continue
		}
		parent, err := Open(tracked, r.log)
		if err != nil {
			return nil, err
		}
		rows, err := parent.Manifest(ctx, &data)
		if err != nil {
			return nil, err
		}
		inherited = append(inherited, rows...)
	}
	rows := data.Manifest(true, inherited)
	_ = WriteManifest(r.Dir, rows) // in a folder that cannot be written, it is made each time
	return rows, nil
}

// trainingData looks for data with the run's fingerprint: that at hand, or else the run's own.
func (r Run) trainingData(ctx context.Context, atHand *corpus.Corpus) (data corpus.Corpus, found bool) {
	same := func(c corpus.Corpus) bool {
		digest, err := c.Digest()
		return err == nil && digest == r.DataFingerprint
	}
	if atHand != nil && same(*atHand) {
		return *atHand, true
	}
	settings := r.Record.Settings.Data
	settings.PromptField = records.NoPrompts // as it was read when runs had no manifest
	if r.Record.ExactTwins {
		settings.Twins = experiment.ExactTwins
	}
	data, err := corpus.Read(ctx, settings, nil)
	return data, err == nil && same(data)
}

func (r Run) warnUnknownTraining(id string) {
	r.log.Warn(fmt.Sprintf("run %s has no record of its training images, and its data is changed or gone, so they cannot be left out of scores", id))
}

// keepToScored divides data for a run that has no manifest. Its own evaluations
// name the images that it is sure not to have trained on.
func (r Run) keepToScored(data corpus.Corpus) error {
	splits := map[string]string{}
	for split := range r.Record.Evaluations {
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
		} else if r.Record.Evaluations[image.Split] != "" || image.Drawn && corpus.HeldOut(image.Split) {
			data.Images[i].Split = ""
		}
	}
	r.log.Warn(fmt.Sprintf("the data has changed since run %s, which has no record of its splits; of a split that is drawn, only the images that it was scored on can be used", r.ID))
	return nil
}

// CheckWeights refuses a checkpoint with no checksum if it is not the file with
// which the run was scored on its data. That evaluation's key covers the file.
func (r Run) CheckWeights(ctx context.Context, checkpoint train.Checkpoint, atHand *corpus.Corpus) error {
	if checkpoint.Verified || len(r.Record.Evaluations) == 0 {
		return nil
	}
	data, found := r.trainingData(ctx, atHand)
	if !found {
		return ctx.Err()
	}
	split := slices.Max(slices.Collect(maps.Keys(r.Record.Evaluations)))
	own, err := results.Of(r.Run, split)
	if err != nil {
		return err
	}
	hashes, err := cache.Hashes(ctx, checkpoint.Path)
	if err != nil {
		return err
	}
	images := data.Split(split)
	renamed := !slices.EqualFunc(own.Items, images, func(item score.Item, image dataset.Image) bool { return item.ID == image.ID })
	if checkpoint.Step != own.Source.Step || renamed || own.Source.Model != nil && own.Source.Model.Weights == hashes[0] {
		return nil
	}
	decoding := struct {
		Version int
		Weights string
		Search  experiment.Search
		Images  [][2]string
	}{Weights: hashes[0], Search: own.Source.Search, Images: corpus.Contents(images)}
	for _, decoding.Version = range []int{1, 2} {
		if key, err := cache.Key(decoding); err != nil || key == own.Source.Decoding {
			return err
		}
	}
	return fmt.Errorf("%s is damaged: it is not the file with which the run was scored; restore it from a copy, or train again", checkpoint.Path)
}

// checkCode is [model.Model.CheckCode], but where the run has no digest of its
// decoder it works the fingerprint out again, which covers the code too.
func (r Run) checkCode(m *model.Model) error {
	sameKind := (r.Record.Encoder == nil) == (m.Pin(0) == nil)
	if r.Record.Code != "" || !r.Record.Settings.HasOwnDecoder() || len(r.Record.Parents) > 0 || !sameKind {
		return m.CheckCode(r.log)
	}
	id, err := Identify(r.Record, m, "")
	if err != nil {
		return err
	}
	fingerprint, err := cache.Key(id)
	if err == nil && fingerprint != strings.TrimPrefix(r.Fingerprint, packPrefix) {
		return model.ChangedCode(m.Networks[0])
	}
	return err
}
