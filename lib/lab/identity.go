package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/cache"
	"github.com/caplab/caplab/internal/disk"
	"github.com/caplab/caplab/internal/search"
	"github.com/caplab/caplab/internal/train"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// resultsVersion is part of every fingerprint and evaluation key. Raise it when
// a fix changes results, so that old ones are not handed back as current.
const resultsVersion = 2

// ErrBusy is why [Lab.Train] refuses an experiment that has a live run.
var ErrBusy = errors.New("another process is training this experiment")

// details is what a captioning run keeps in run.json beside its settings.
type details struct {
	// Encoder is absent for a run on precomputed features.
	Encoder    *encoder.Pin  `json:"encoder,omitempty"`
	Features   encoder.Shape `json:"features"`
	Data       string        `json:"data"`
	Parameters int           `json:"parameters"`
	BestEpoch  int           `json:"best_epoch,omitempty"`
	// Code identifies the code of a user's own decoder.
	Code string `json:"code,omitempty"`
	// Parents are the run that this one started from, or an ensemble's runs.
	Parents []string `json:"parents,omitempty"`
	Members []member `json:"members,omitempty"`
	// Evaluations has, for each split, the key of the run's own.
	Evaluations map[string]string `json:"evaluations,omitempty"`
}

// identify works out the run's details and fingerprint. parent identifies the
// weights that it starts from, if any.
func (t *training) identify(parent string) (err error) {
	t.details.Encoder, t.details.Features, t.details.Parameters = t.corpus.source.readings()[0].pin(), t.Sizes.Features, t.Params.Count()
	if t.details.Data, err = t.corpus.digest(); err != nil {
		return err
	}
	if t.details.Code, err = codeDigest(t.device, t.settings, t.Sizes); err != nil {
		return err
	}
	t.fingerprint, err = t.model.fingerprint(t.corpus.source, t.details.Data, parent)
	return err
}

// fingerprint is equal for runs that would come to the same weights.
func (m *model) fingerprint(features source, data, parent string) (string, error) {
	sample, err := features.sample()
	if err != nil {
		return "", err
	}
	parts := struct {
		Version                                       int
		Settings, Data, Graph, Weights, Preprocessing string
		Parent, Step                                  string `json:",omitempty"`
	}{Version: resultsVersion, Data: data, Parent: parent}
	if pin := features.readings()[0].pin(); pin != nil {
		parts.Weights, parts.Preprocessing = pin.SHA256, pin.Preprocessing
	}
	if parts.Graph, err = train.Digest(m.device, m.Model, sample); err != nil {
		return "", err
	}
	// Validation picks a checkpoint by the search step. A built-in decoder's is
	// tested to agree with its pass, and may be made faster without setting old runs aside.
	if !experiment.IsBuiltIn(m.settings.Decoder) {
		if parts.Step, err = search.Digest(m.device, m.Model, sample); err != nil {
			return "", err
		}
	}
	if parts.Settings, err = m.settings.Digest(); err != nil {
		return "", err
	}
	return cache.Key(parts)
}

func (t *training) spec() (track.Spec, error) {
	config, configErr := json.Marshal(t.settings)
	details, detailsErr := json.Marshal(t.details)
	return track.Spec{
		Name: t.settings.Name, Tags: t.settings.Tags, Fingerprint: t.fingerprint, Config: config, Details: details,
		Minimize: []string{"train/loss", "val/loss"}, Device: t.device.Kind(), DataFingerprint: t.details.Data,
	}, errors.Join(configErr, detailsErr)
}

// earlier returns the latest run of the same experiment that has not failed, or nil.
func (t *training) earlier() (*track.Run, error) {
	runs, _ := t.Store().List() // a damaged run is one that cannot be reused
	for _, run := range slices.Backward(runs) {
		if run.Fingerprint == t.fingerprint && run.Status == track.Running {
			return nil, fmt.Errorf("%w, as run %s; wait for it, or use --again", ErrBusy, run.ID)
		}
		if run.Fingerprint == t.fingerprint && run.Status != track.Failed {
			return run, nil
		}
	}
	return nil, nil
}

// claim resumes the experiment's run or starts one, under a lock so that two
// processes do not both start it. It returns a run instead of a writer if
// another process has finished the work meanwhile.
func (t *training) claim(ctx context.Context, again bool) (writer *track.Writer, finished *track.Run, err error) {
	store := t.Store()
	if err := os.MkdirAll(store.Dir(), 0o755); err != nil {
		return nil, nil, fmt.Errorf("cannot make the runs folder: %w", err)
	}
	lock, err := disk.Lock(ctx, filepath.Join(store.Dir(), ".lock"))
	if err != nil {
		return nil, nil, err
	}
	defer lock.Close()
	var run *track.Run
	if !again {
		if run, err = t.earlier(); err != nil || run != nil && run.Status == track.Finished {
			return nil, run, err
		}
	}
	spec, err := t.spec()
	if err != nil {
		return nil, nil, err
	}
	if run != nil {
		t.settings.Name, t.settings.Tags = run.Name, run.Tags
		writer, err = run.Resume(spec.Device)
	} else {
		writer, err = store.Create(spec)
	}
	if err == nil {
		t.say("run %s on %s with %s products, in %s", writer.ID(), spec.Device, t.device.Precision(), writer.Dir())
	}
	return writer, nil, err
}
