package lab

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
)

// manifest returns the run's manifest, or nil if that is lost. atHand is data that is loaded already, or nil.
func (r storedRun) manifest(ctx context.Context, atHand *corpus, log *logger) (manifest, error) {
	rows, err := fileio.ReadParquet[manifestRow](filepath.Join(r.Dir, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return r.rebuildManifest(ctx, atHand, log)
	}
	return rows, err
}

func (r storedRun) manifestOrWarn(ctx context.Context, atHand *corpus, log *logger) (manifest, error) {
	rows, err := r.manifest(ctx, atHand, log)
	if rows == nil && err == nil {
		warnUnknownTraining(r.ID, log)
	}
	return rows, err
}

// restoreSplits gives data, which was read with settings, the run's remembered
// splits, unless the user asked for others. named says that they named a data set.
func (r storedRun) restoreSplits(ctx context.Context, data corpus, settings experiment.Data, named bool, log *logger) (manifest, error) {
	remembered, err := r.manifest(ctx, &data, log)
	if err != nil {
		return nil, err
	}
	drawnAlike := slices.ContainsFunc(data.Images, func(image dataset.Image) bool { return image.Drawn }) && sameDraw(settings, r.settings.Data)
	own := settings == r.settings.Data && !named || drawnAlike && settings.Dir == r.settings.Data.Dir
	switch {
	case remembered == nil && own:
		return nil, r.keepToScored(data, log)
	case remembered == nil:
		warnUnknownTraining(r.ID, log)
	case own || drawnAlike && remembered.heldOutOf(data):
		var kept []dataset.Image
		for i, row := range remembered.pair(data) {
			if row != nil {
				data.Images[i].Split = row.Split
				kept = append(kept, data.Images[i])
			}
		}
		if added := len(data.Images) - len(kept); added > 0 {
			log.say("run %s keeps its splits; images that are new or changed since, and so in none: %d", r.ID, added)
		}
		data.Images = kept
	}
	return remembered, nil
}

// sameDraw reports whether two settings would divide one folder in the same way.
func sameDraw(now, then experiment.Data) bool {
	if lists := [3]string{now.TrainList, now.ValList, now.TestList}; lists != [3]string{} && lists != [3]string{then.TrainList, then.ValList, then.TestList} {
		return false
	}
	now.Dir, now.Source = then.Dir, then.Source
	return withoutFiles(now) == withoutFiles(then)
}

// leaveOutTrained takes out of val and test the images that the weights have learned from.
func (c corpus) leaveOutTrained(seen manifest, log *logger) {
	if len(seen) == 0 {
		return
	}
	trainedOn := seen.trainedOn()
	for _, split := range []string{dataset.Val, dataset.Test} {
		before := len(c.Split(split))
		var left []string
		for i, image := range c.Images {
			if image.Split == split && trainedOn(c.row(image)) {
				c.Images[i].Split, left = "", append(left, image.ID)
			}
		}
		if c.trainedOn[split] = len(left); len(left) > 0 {
			log.say("warning: %d of the %d %s images are left out, since the model was trained on them; one is %s", len(left), before, split, left[0])
			log.note("left out of %s: %q", split, left)
		}
	}
}
