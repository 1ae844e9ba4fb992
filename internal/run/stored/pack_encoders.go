package stored

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/rerank"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/lib/experiment"
)

const encodersDir = "encoders"

// packedEncoder returns where a pack would keep an encoder, or "" for one that has no files.
func packedEncoder(pack string, pin *spec.Pin) string {
	if pin == nil || len(pin.SHA256) < 12 {
		return ""
	}
	return filepath.Join(pack, encodersDir, filepath.Base(pin.SHA256[:12]))
}

// judgeMark is an empty file in that folder of a pack's encoders which holds its search.fit_model. One folder may serve as both.
const judgeMark = "fit_model"

// PackEncoders adds the files of the run's pretrained weights to its pack, and those of the model that reranks its captions.
func (r Run) PackEncoders(ctx context.Context, pack string, status io.Writer) error {
	networks := r.Record.Networks(r.ID)
	for _, network := range networks {
		if network.Encoder == nil {
			return fmt.Errorf("run %s was trained on precomputed features, so it has no encoder to pack", network.Run)
		}
	}
	source, err := model.Open(ctx, nil, networks, nil, status)
	if err != nil {
		return err
	}
	for i, network := range networks {
		if err := source.CheckPin(i, network); err != nil {
			return err
		}
		if dir := packedEncoder(pack, network.Encoder); dir != "" {
			if err := copyMissing(dir, source.Encoder(i).Files()); err != nil {
				return err
			}
		}
	}
	if search := r.Record.Settings.Search; rerank.NeedsJudge(source, search) {
		return packJudge(ctx, pack, search, status)
	}
	return nil
}

func packJudge(ctx context.Context, pack string, search experiment.Search, status io.Writer) error {
	judge, err := rerank.OpenJudge(ctx, search, status)
	if err != nil {
		return err
	}
	dir := packedEncoder(pack, new(judge.Images.Pin()))
	return cmp.Or(copyMissing(dir, judge.Files()), os.WriteFile(filepath.Join(dir, judgeMark), nil, 0o644))
}

// packedJudge returns the folder of a pack's own copy of its search.fit_model, or "".
func packedJudge(pack string) string {
	dirs, _ := os.ReadDir(filepath.Join(pack, encodersDir)) // most have none
	for _, dir := range dirs {
		if path := filepath.Join(pack, encodersDir, dir.Name()); fileio.IsFile(filepath.Join(path, judgeMark)) {
			return path
		}
	}
	return ""
}

func copyMissing(dir string, paths []string) error {
	return fileio.CopyInto(dir, slices.DeleteFunc(paths, func(path string) bool { return fileio.IsFile(filepath.Join(dir, filepath.Base(path))) })...)
}
