package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/caplab/caplab/internal/cache"
	"github.com/caplab/caplab/internal/search"
	"github.com/caplab/caplab/internal/train"
	"github.com/caplab/caplab/lib/dataset"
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
	// Parents are the run that this one started from, or an ensemble's runs.
	Parents []string `json:"parents,omitempty"`
	Members []member `json:"members,omitempty"`
	// Evaluations has, for each split, the key of the one behind the run's scores.
	Evaluations map[string]string `json:"evaluations,omitempty"`
}

// identify works out the fingerprint, which is equal for runs that would come
// to the same weights. parent identifies the weights that it starts from, if any.
func (t *training) identify(images []dataset.Image, parent string) error {
	t.details.Encoder, t.details.Features, t.details.Parameters = t.corpus.source.readings()[0].pin(), t.Sizes.Features, t.Params.Count()
	sample, err := t.corpus.source.sample(images)
	if err != nil {
		return err
	}
	parts := struct {
		Version                                       int
		Settings, Data, Graph, Weights, Preprocessing string
		Parent, Step                                  string `json:",omitempty"`
	}{Version: resultsVersion, Parent: parent}
	if pin := t.details.Encoder; pin != nil {
		parts.Weights, parts.Preprocessing = pin.SHA256, pin.Preprocessing
	}
	if parts.Graph, err = train.Digest(t.device, t.Model, sample); err != nil {
		return err
	}
	if parts.Step, err = t.stepDigest(sample); err != nil {
		return err
	}
	if parts.Settings, err = t.settings.Digest(); err != nil {
		return err
	}
	if parts.Data, err = t.corpus.digest(); err != nil {
		return err
	}
	t.details.Data = parts.Data
	t.fingerprint, err = cache.Key(parts)
	return err
}

// stepDigest covers the rest of a user's own decoder, since validation picks a
// checkpoint by its search step. A built-in one's step is tested to agree with
// its pass, and may be made faster without setting old runs aside.
func (t *training) stepDigest(sample *encoder.Rows) (string, error) {
	switch t.settings.Decoder.(type) {
	case experiment.Transformer, experiment.LSTM, experiment.AttentionLSTM:
		return "", nil
	}
	return search.Digest(t.device, t.Model, sample)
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
	lock := flock.New(filepath.Join(store.Dir(), ".lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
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
