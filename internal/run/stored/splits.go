package stored

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/run/corpus"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
)

const manifestFile = "images.parquet"

// WriteManifest stores that of the run in runDir.
func WriteManifest(runDir string, m corpus.Manifest) error {
	return fileio.WriteParquet(filepath.Join(runDir, manifestFile), m)
}

// manifest is nil if the run's is lost.
func (r Run) manifest(ctx context.Context, atHand *corpus.Corpus) (corpus.Manifest, error) {
	rows, err := fileio.ReadParquet[corpus.Row](filepath.Join(r.Dir, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return r.rebuildManifest(ctx, atHand)
	}
	return rows, err
}

// Manifest returns the run's, or nil with a warning if that is lost. atHand is data that is loaded already, or nil.
func (r Run) Manifest(ctx context.Context, atHand *corpus.Corpus) (corpus.Manifest, error) {
	rows, err := r.manifest(ctx, atHand)
	if rows == nil && err == nil {
		r.warnUnknownTraining(r.ID)
	}
	return rows, err
}

// ManifestOf returns what a pretrained captioner's folder, or its adapter's, remembers of its training. It is nil unless caplab wrote that.
func ManifestOf(settings experiment.Model) (all corpus.Manifest, err error) {
	for _, dir := range slices.Compact([]string{settings.Name, settings.Adapter}) {
		if path := filepath.Join(dir, manifestFile); dir != "" && fileio.IsFile(path) {
			rows, err := fileio.ReadParquet[corpus.Row](path)
			if err != nil {
				return nil, err
			}
			all = append(all, rows...)
		}
	}
	return all, nil
}

// TrainedOn reports of each image file whether the run's weights have learned from it, or from a twin of it.
func (r Run) TrainedOn(ctx context.Context, paths []string) ([]bool, error) {
	manifest, err := r.manifest(ctx, nil)
	if err != nil {
		return nil, err
	}
	return TrainedOn(ctx, manifest, paths)
}

// TrainedOn is [Run.TrainedOn] for any weights that have a manifest, which may be nil.
func TrainedOn(ctx context.Context, manifest corpus.Manifest, paths []string) ([]bool, error) {
	all := make([]bool, len(paths))
	if manifest == nil {
		return all, nil
	}
	hashes, err := cache.Hashes(ctx, paths...)
	if err != nil {
		return nil, err
	}
	looks, _, err := imagefile.Inspect(ctx, paths, func() {})
	trainedOn := manifest.TrainedOn()
	for i, path := range paths {
		all[i] = trainedOn(corpus.Row{Content: hashes[i], Look: looks[path]})
	}
	return all, err
}

// Training returns a corpus of the images in the run's train split. They come from atHand, which may be nil, if that has them all, and otherwise from the run's own data.
func (r Run) Training(ctx context.Context, atHand *corpus.Corpus, status io.Writer) (corpus.Corpus, error) {
	remembered, err := r.manifest(ctx, atHand)
	if err != nil {
		return corpus.Corpus{}, err
	}
	if atHand != nil {
		if training, lost := remembered.TrainingOf(*atHand); lost == 0 {
			return training, nil
		}
	}
	if strings.HasPrefix(r.Fingerprint, packPrefix) {
		return corpus.Corpus{}, errors.New("a pack has them only if its run was trained with that search")
	}
	data, err := corpus.Read(ctx, r.Record.Settings.Reading(), status)
	if err != nil {
		return data, err
	}
	training, lost := remembered.TrainingOf(data)
	if lost > 0 {
		r.log.Warn(fmt.Sprintf("%d of the training images of run %s are gone or have changed, and so are no neighbours", lost, r.ID))
	}
	return training, nil
}

// RestoreSplits gives data, which was read with settings, the run's remembered
// splits, unless the user asked for others. named says that they named a data set.
func (r Run) RestoreSplits(ctx context.Context, data corpus.Corpus, settings experiment.Data, named bool) (corpus.Manifest, error) {
	remembered, err := r.manifest(ctx, &data)
	if err != nil {
		return nil, err
	}
	drawnAlike := slices.ContainsFunc(data.Images, func(image dataset.Image) bool { return image.Drawn }) && sameDraw(settings, r.Record.Settings.Data)
	own := settings == r.Record.Settings.Data && !named || drawnAlike && settings.Dir == r.Record.Settings.Data.Dir
	switch {
	case remembered == nil && own:
		return nil, r.keepToScored(data)
	case remembered == nil:
		r.warnUnknownTraining(r.ID)
	case own || drawnAlike && remembered.HeldOutOf(data):
		var kept []dataset.Image
		for i, row := range remembered.Pair(data) {
			if row != nil {
				data.Images[i].Split = row.Split
				kept = append(kept, data.Images[i])
			}
		}
		if added := len(data.Images) - len(kept); added > 0 {
			r.log.Info(fmt.Sprintf("run %s keeps its splits; images that are new or changed since, and so in none: %d", r.ID, added))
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
	return WithoutFiles(now) == WithoutFiles(then)
}

// WithoutFiles returns settings that name none of a data set's files.
func WithoutFiles(d experiment.Data) experiment.Data {
	d.Images, d.Captions, d.Features, d.TrainList, d.ValList, d.TestList = "", "", "", "", "", ""
	return d
}
