package stored

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/rerank"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// packPrefix gives a pack another fingerprint than its run's, so that Train never hands it back as the run.
const packPrefix = "pack of "

// Pack fills a folder with one of the run's checkpoints, and with what it takes to caption with that. An empty one means the best.
func (r Run) Pack(ctx context.Context, dir, which string, status io.Writer) error {
	checkpoint, err := train.Strip(r.Dir, cmp.Or(which, train.Best), dir)
	if err != nil {
		return err
	}
	if err := r.CheckWeights(ctx, checkpoint, nil); err != nil {
		return err
	}
	manifest, err := r.Manifest(ctx, nil)
	if manifest != nil && err == nil {
		err = WriteManifest(dir, manifest)
	}
	if err != nil {
		return err
	}
	if err := r.Family.Pack(pathless(r.Record.Settings), r.Dir, checkpoint.Path, dir); err != nil {
		return err
	}
	if err := fileio.CopyInto(dir, r.madeOfCaptions()...); err != nil {
		return err
	}
	packed, err := r.packed(checkpoint)
	if err != nil {
		return err
	}
	if err := r.writeCard(ctx, dir, packed, manifest, false, status); err != nil {
		return err
	}
	return track.WriteRun(dir, packed)
}

// madeOfCaptions returns the files that tell of the training captions, and that the run's own search needs. No others go into its pack.
func (r Run) madeOfCaptions() (paths []string) {
	search := r.Record.Settings.Search
	if search.Consensus || search.ByNeighbours() {
		paths = append(paths, filepath.Join(r.Dir, model.FrequenciesFile))
	}
	if search.ByNeighbours() {
		paths = append(paths, filepath.Join(r.Dir, rerank.ExamplesFile))
	}
	return paths
}

// PackMerged fills a folder with a whole model that has a checkpoint added in, and with the manifest that keeps
// its training images from being scored. It returns what a pack would record.
func (r Run) PackMerged(ctx context.Context, dir, which string, status io.Writer) (*track.Run, error) {
	adapter := filepath.Join(dir, "adapter")
	defer os.RemoveAll(adapter)
	source, err := model.Open(ctx, nil, r.Record.Networks(r.ID), nil, status)
	if err != nil {
		return nil, err
	} else if err := cmp.Or(source.CheckPin(0, r.Record.Networks(r.ID)[0]), r.Pack(ctx, adapter, which, status)); err != nil {
		return nil, err
	} else if err := r.Family.Merge(ctx, r.Record.Settings, adapter, dir, status); err != nil {
		return nil, err
	}
	packed, err := track.ReadRun(adapter)
	if err != nil {
		return nil, err
	}
	manifest, err := ManifestOf(experiment.Model{Name: adapter})
	if manifest != nil {
		err = WriteManifest(dir, manifest)
	}
	return packed, cmp.Or(err, r.writeCard(ctx, dir, *packed, manifest, true, status))
}

// packed lists what a pack keeps, so that whatever runs record in future stays out.
func (r Run) packed(checkpoint train.Checkpoint) (pack track.Run, err error) {
	pack = track.Run{
		ID: r.ID, Name: r.Name, Status: r.Status, Created: r.Created, Elapsed: r.Elapsed,
		Fingerprint: packPrefix + r.Fingerprint, DataFingerprint: r.DataFingerprint,
		Attempts: []track.Attempt{}, Metrics: map[string]track.Summary{},
		Scores: map[string]map[string]float64{}, Signatures: map[string]string{},
	}
	if r.Status == track.Running { // the pack itself will get no further
		pack.Status = track.Interrupted
	}
	record := r.Record
	if checkpoint.Epoch == record.BestEpoch && r.Status == track.Finished { // the scores are those of these weights
		pack.Scores, pack.Signatures = r.Scores, r.Signatures
	}
	record.BestEpoch, record.Evaluations = checkpoint.Epoch, nil
	record.Settings, record.Encoder, record.Members = pathless(record.Settings), nameless(record.Encoder), nil
	for _, member := range r.Record.Members {
		member.Settings, member.Encoder = pathless(member.Settings), nameless(member.Encoder)
		record.Members = append(record.Members, member)
	}
	pack.Config, pack.Details, err = record.Encode()
	return pack, err
}

// pathless returns settings that say nothing of this machine's folders.
func pathless(e experiment.Experiment) experiment.Experiment {
	e.Data = WithoutFiles(e.Data)
	e.Data.Dir, e.Encoder.Name, e.Model.Name, e.Train.Init = "", LastName(e.Encoder.Name), LastName(e.Model.Name), LastName(e.Train.Init)
	e.Model.Adapter, e.Search.FitModel = LastName(e.Model.Adapter), LastName(e.Search.FitModel)
	return e
}

func nameless(pin *spec.Pin) *spec.Pin {
	if pin == nil {
		return nil
	}
	bare := *pin
	bare.Name = LastName(pin.Name)
	return &bare
}

// LastName cuts a folder's path to its name, and leaves a hub's or a run's name as it is.
func LastName(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Base(name)
	}
	return name
}
