package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/model/vlm"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// packPrefix gives a pack another fingerprint than its run's, so that Train never hands it back as the run.
const packPrefix = "pack of "

// PackOptions say what goes into a pack. The zero value is the best checkpoint alone.
type PackOptions struct {
	// Checkpoint is "best", "last" or an epoch's number. It becomes the pack's best.
	Checkpoint string
	// Encoder adds the files of the pretrained encoder or captioner, so that the pack needs no download of them.
	Encoder bool
}

// Pack writes a run's model to a new folder, for someone else to caption with or
// to start from. A pack is itself a run, with the settings, the scores and digests of its images. It has no
// optimiser state, logs, points, captions, commands, source diff or data paths.
// That of a pretrained captioner is also an adapter in PEFT's layout.
func (l Lab) Pack(ctx context.Context, run *track.Run, dir string, options PackOptions) (*track.Run, error) {
	log := l.newLogger()
	stored, err := openRun(run, log)
	if err != nil {
		return nil, err
	}
	if fileio.Exists(dir) {
		return nil, fmt.Errorf("%s is already there; give the name of a new folder", dir)
	}
	err = fileio.WriteDir(dir, func(partial string) error {
		checkpoint, err := train.Strip(run.Dir, cmp.Or(options.Checkpoint, train.Best), partial)
		if err != nil {
			return err
		}
		if err := stored.checkWeights(ctx, checkpoint, nil); err != nil {
			return err
		}
		if err := stored.packManifest(ctx, partial, log); err != nil {
			return err
		}
		if settings := pathless(stored.settings); settings.Pretrained() {
			err = vlm.WriteAdapter(partial, checkpoint.Path, settings.Model, settings.LoRA)
		} else {
			err = copyInto(partial, filepath.Join(run.Dir, vocabularyFile))
		}
		if err != nil {
			return err
		}
		if stored.settings.Search.Consensus { // they are made of the training captions, so they go only if needed
			if err := copyInto(partial, filepath.Join(run.Dir, frequenciesFile)); err != nil {
				return err
			}
		}
		if options.Encoder {
			if err := stored.packEncoders(ctx, partial, log.status); err != nil {
				return err
			}
		}
		record, err := stored.packedRecord(checkpoint)
		if err != nil {
			return err
		}
		return track.WriteRun(partial, record)
	})
	if err != nil {
		return nil, err
	}
	return track.ReadRun(dir)
}

func (r storedRun) packManifest(ctx context.Context, pack string, log *logger) error {
	rows, err := r.manifestOrWarn(ctx, nil, log)
	if rows == nil {
		return err
	}
	return fileio.WriteParquet(filepath.Join(pack, manifestFile), rows)
}

// packedRecord lists what a pack keeps, so that whatever runs record in future stays out.
func (r storedRun) packedRecord(checkpoint train.Checkpoint) (record track.Run, err error) {
	run, details := r.Run, r.details
	record = track.Run{
		ID: run.ID, Name: run.Name, Status: run.Status, Created: run.Created, Elapsed: run.Elapsed,
		Fingerprint: packPrefix + run.Fingerprint, DataFingerprint: run.DataFingerprint,
		Attempts: []track.Attempt{}, Metrics: map[string]track.Summary{},
		Scores: map[string]map[string]float64{}, Signatures: map[string]string{},
	}
	if run.Status == track.Running { // the pack itself will get no further
		record.Status = track.Interrupted
	}
	if checkpoint.Epoch == details.BestEpoch && run.Status == track.Finished { // the scores are those of these weights
		record.Scores, record.Signatures = run.Scores, run.Signatures
	}
	details.BestEpoch, details.Evaluations = checkpoint.Epoch, nil
	details.Encoder, details.Members = nameless(details.Encoder), nil
	for _, m := range r.details.Members {
		details.Members = append(details.Members, member{m.Run, pathless(m.Settings), nameless(m.Encoder), m.Features, m.Code})
	}
	if record.Config, err = json.Marshal(pathless(r.settings)); err != nil {
		return record, err
	}
	record.Details, err = json.Marshal(details)
	return record, err
}

// pathless returns settings that say nothing of this machine's folders.
func pathless(e experiment.Experiment) experiment.Experiment {
	e.Data = withoutFiles(e.Data)
	e.Data.Dir, e.Encoder.Name, e.Model.Name, e.Train.Init = "", lastName(e.Encoder.Name), lastName(e.Model.Name), lastName(e.Train.Init)
	return e
}

func nameless(pin *vision.Pin) *vision.Pin {
	if pin == nil {
		return nil
	}
	bare := *pin
	bare.Name = lastName(pin.Name)
	return &bare
}

// lastName cuts a folder's path to its name, and leaves a hub's or a run's name as it is.
func lastName(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Base(name)
	}
	return name
}

func (r storedRun) packEncoders(ctx context.Context, pack string, status io.Writer) error {
	for _, network := range r.networks(r.settings) {
		if network.Encoder == nil {
			return fmt.Errorf("run %s was trained on precomputed features, so it has no encoder to pack", network.Run)
		}
		dir := packedEncoder(pack, network.Encoder)
		if dir == "" || fileio.IsDir(dir) {
			continue
		}
		opened, err := openEncoders(ctx, nil, []member{network}, status)
		if err != nil {
			return err
		}
		if err := network.checkPin(opened.each[0].Pin()); err != nil {
			return err
		}
		if err := copyInto(dir, opened.each[0].Files()...); err != nil {
			return err
		}
	}
	return nil
}

// packedEncoder returns where a pack would keep an encoder, or "" for one that has no files.
func packedEncoder(pack string, pin *vision.Pin) string {
	if pin == nil || len(pin.SHA256) < 12 {
		return ""
	}
	return filepath.Join(pack, "encoders", filepath.Base(pin.SHA256[:12]))
}

// usePacked points settings at the pack's own copy of an encoder, if it has one.
func usePacked(settings *experiment.Experiment, pack string, pin *vision.Pin) {
	if dir := packedEncoder(pack, pin); fileio.IsDir(dir) {
		name, revision := downloaded(settings)
		*name, *revision = dir, ""
	}
}

func copyInto(dir string, paths ...string) error {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(fileio.Copy(filepath.Join(dir, filepath.Base(path)), file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}
