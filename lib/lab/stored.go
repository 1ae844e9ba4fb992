package lab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/view/seeds"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// Options say how to load a run. The zero value is its best checkpoint under
// its own settings.
type Options struct {
	// Checkpoint is "best", "last" or an epoch's number.
	Checkpoint string
	// Data is another data set's folder, to evaluate on.
	Data string
	// Set overrides settings that do not shape training, as in "search.beam=5".
	Set []string
	// Best raises the number of beams, or of samples, to this if it is lower.
	Best int
	// Prompt is what a [Captioner] asks a pretrained captioner, in place of its model.prompt.
	Prompt string
}

// details is what a captioning run keeps in run.json beside its settings.
type details struct {
	// Encoder is absent for a run on precomputed features.
	Encoder    *vision.Pin   `json:"encoder,omitempty"`
	Features   encoder.Shape `json:"features"`
	Data       string        `json:"data"`
	Parameters int           `json:"parameters"`
	BestEpoch  int           `json:"best_epoch,omitempty"`
	// Model is a built-in decoder's name and version, and Code a digest of a user's own.
	Model string `json:"model,omitempty"`
	Code  string `json:"code,omitempty"`
	// Objective is a digest of a user's own loss and deciding metric.
	Objective string `json:"objective,omitempty"`
	// Adapter is a digest of the PEFT folder that the run started from.
	Adapter string `json:"adapter,omitempty"`
	// Drafts counts, by the model that wrote them, the drafts among the run's captions.
	Drafts map[string]int `json:"drafts,omitempty"`
	// Parents are the run that this one started from, or an ensemble's runs.
	Parents []string `json:"parents,omitempty"`
	Members []member `json:"members,omitempty"`
	// Evaluations has, for each split, the key of the run's own.
	Evaluations map[string]string `json:"evaluations,omitempty"`
}

func detailsOf(run *track.Run) (d details, err error) {
	if err := json.Unmarshal(run.Details, &d); err != nil {
		return d, fmt.Errorf("run %s: %w", run.ID, err)
	}
	return d, nil
}

// amend changes a finished run's record and details on disk.
func amend(run *track.Run, change func(*track.Run, *details)) error {
	return run.Amend(func(record *track.Run) error {
		d, err := detailsOf(record)
		if err == nil {
			change(record, &d)
			record.Details, err = json.Marshal(d)
		}
		return err
	})
}

// A storedRun is a run or a pack, with what it takes to build its model.
type storedRun struct {
	*track.Run
	settings   experiment.Experiment
	details    details
	vocabulary *tokenizer.Vocabulary
}

func openRun(run *track.Run, log *logger) (r storedRun, err error) {
	if r.Run = run; seeds.IsImported(run) {
		return r, fmt.Errorf("run %s (%s) was imported from a file of captions, so it has no model", run.ID, run.Name)
	}
	if warning := run.Unfinished(); warning != "" {
		log.say("warning: %s, so its weights are those of an early epoch, or of none", warning)
	}
	if r.settings, err = results.Settings(run); err != nil {
		return r, err
	}
	if r.details, err = detailsOf(run); err != nil {
		return r, err
	}
	if pin := r.details.Encoder; pin != nil {
		_, revision := downloaded(&r.settings)
		*revision = pin.Revision
	}
	usePacked(&r.settings, run.Dir, r.details.Encoder)
	for i, m := range r.details.Members {
		usePacked(&r.details.Members[i].Settings, run.Dir, m.Encoder)
	}
	if r.settings.Pretrained() {
		return r, nil
	}
	r.vocabulary, err = fileio.ReadJSON[*tokenizer.Vocabulary](filepath.Join(run.Dir, vocabularyFile))
	if err == nil && r.vocabulary == nil {
		err = fmt.Errorf("%s holds no words", filepath.Join(run.Dir, vocabularyFile))
	}
	return r, err
}

// downloaded returns the settings that say where an experiment's pretrained weights are.
func downloaded(e *experiment.Experiment) (name, revision *string) {
	if e.Pretrained() {
		return &e.Model.Name, &e.Model.Revision
	}
	return &e.Encoder.Name, &e.Encoder.Revision
}

// override returns the run's settings as the options change them.
func (r storedRun) override(options Options) (settings experiment.Experiment, err error) {
	if settings = r.settings; options.Data != "" {
		if err := settings.Set("data.dir=" + options.Data); err != nil {
			return settings, err
		}
		if settings.Data.Dir != r.settings.Data.Dir { // it named files of the other data set
			settings.Data = withoutFiles(settings.Data)
			settings.Data.Source = ""
		}
	}
	for _, assignment := range options.Set {
		if key, _, _ := strings.Cut(assignment, "="); strings.TrimSpace(key) == "model.prompt" { // which leaves the weights as they are
			if err := settings.Set(assignment); err != nil {
				return settings, err
			}
			continue
		}
		before, beforeErr := settings.Digest()
		setErr := settings.Set(assignment)
		after, afterErr := settings.Digest()
		if err := cmp.Or(setErr, beforeErr, afterErr); err != nil {
			return settings, err
		} else if before != after {
			return settings, fmt.Errorf("%s would change a model that is already trained; only the prompt, search and score settings, and the paths of data, encoder and model, can be set", assignment)
		}
	}
	return settings, widen(&settings, options.Best)
}

// widen raises the number of beams, or of samples, to count if it is lower.
func widen(e *experiment.Experiment, count int) error {
	switch {
	case count <= e.Search.Width():
		return nil
	case e.Search.Sampling():
		return e.Set(fmt.Sprint("search.samples=", count))
	}
	return e.Set(fmt.Sprint("search.beam=", count))
}

func withoutFiles(d experiment.Data) experiment.Data {
	d.Images, d.Captions, d.Features, d.TrainList, d.ValList, d.TestList = "", "", "", "", "", ""
	return d
}

// networks describes the run's networks, with the encoder where settings say that it now is.
func (r storedRun) networks(settings experiment.Experiment) []member {
	if len(r.details.Members) == 0 {
		return []member{{r.ID, settings, r.details.Encoder, r.details.Features, r.details.Code}}
	}
	members := slices.Clone(r.details.Members)
	for i := range members { // an encoder that was moved has moved for all who share it
		if own := &members[i].Settings.Encoder; own.Name == r.settings.Encoder.Name && settings.Encoder.Name != own.Name {
			own.Name, own.Revision = settings.Encoder.Name, settings.Encoder.Revision
		}
	}
	return members
}

// build makes the run's model over features, without its weights.
func (r storedRun) build(device *nn.Device, features featureSource, log *logger) (*model, error) {
	m, err := newModel(device, features, r.networks(r.settings), r.vocabulary)
	if err != nil {
		return nil, err
	}
	return m, m.checkFeatures(features, log)
}

// load makes the run's model as it was trained, with the weights of a checkpoint and room for a search's captions.
func (r storedRun) load(device *nn.Device, features featureSource, which string, search experiment.Search, log *logger) (m *model, checkpoint train.Checkpoint, err error) {
	r.settings.Search = search
	if m, err = r.build(device, features, log); err != nil {
		return nil, checkpoint, err
	}
	if err := r.checkCode(m, features, log); err != nil {
		return nil, checkpoint, err
	}
	checkpoint, err = train.Restore(m.net, r.Dir, cmp.Or(which, train.Best))
	return m, checkpoint, err
}
