package lab

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/caplab/caplab/internal/durable"
	"github.com/caplab/caplab/internal/train"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/text"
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
}

// A stored is a run that is being loaded.
type stored struct {
	*session
	run        *track.Run
	own        experiment.Experiment // the run's settings, before any option
	otherData  bool                  // a data set was named
	details    details
	vocabulary *text.Vocabulary
}

func (l Lab) open(run *track.Run, options Options) (s stored, err error) {
	s.run = run
	settings, err := results.Settings(run)
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal(run.Details, &s.details); err != nil {
		return s, fmt.Errorf("run %s: %w", run.ID, err)
	}
	if pin := s.details.Encoder; pin != nil {
		settings.Encoder.Revision = pin.Revision
	}
	usePacked(&settings.Encoder, run.Dir, s.details.Encoder)
	for i, m := range s.details.Members {
		usePacked(&s.details.Members[i].Settings.Encoder, run.Dir, m.Encoder)
	}
	s.session = &session{Lab: l, settings: settings, members: s.details.Members}
	s.own, s.otherData = settings, options.Data != ""
	if err := override(&s.settings, options); err != nil {
		return s, err
	}
	for i := range s.members { // an encoder that was moved has moved for all who share it
		if own := &s.members[i].Settings.Encoder; own.Name == settings.Encoder.Name && s.settings.Encoder.Name != own.Name {
			own.Name, own.Revision = s.settings.Encoder.Name, s.settings.Encoder.Revision
		}
	}
	s.vocabulary, err = durable.ReadJSON[*text.Vocabulary](filepath.Join(run.Dir, vocabularyFile))
	if err == nil && s.vocabulary == nil {
		err = fmt.Errorf("%s holds no words", filepath.Join(run.Dir, vocabularyFile))
	}
	return s, err
}

func override(settings *experiment.Experiment, options Options) error {
	if options.Data != "" {
		before := settings.Data
		if err := settings.Set("data.dir=" + options.Data); err != nil {
			return err
		}
		if settings.Data.Dir != before.Dir { // it named files of the other data set
			settings.Data = withoutFiles(settings.Data)
			settings.Data.Source = ""
		}
	}
	for _, assignment := range options.Set {
		before, beforeErr := settings.Digest()
		if err := settings.Set(assignment); err != nil {
			return err
		}
		after, afterErr := settings.Digest()
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return err
		}
		if before != after {
			return fmt.Errorf("%s would change a model that is already trained; only search and score settings, and the paths of data and encoder, can be set", assignment)
		}
	}
	switch {
	case options.Best <= settings.Search.Width():
		return nil
	case settings.Search.Sampling():
		return settings.Set(fmt.Sprint("search.samples=", options.Best))
	}
	return settings.Set(fmt.Sprint("search.beam=", options.Best))
}

func withoutFiles(d experiment.Data) experiment.Data {
	d.Images, d.Captions, d.Features, d.TrainList, d.ValList, d.TestList = "", "", "", "", "", ""
	return d
}

// restore builds the run's model as it was trained, and loads a checkpoint.
func (s stored) restore(features source, which string) (*model, train.Checkpoint, error) {
	return s.rebuild(features, which, func(m *model) error { return s.checkCode(m, features) })
}

// rebuild builds the run's model over features and, if that passes check, loads a checkpoint.
func (s stored) rebuild(features source, which string, check func(*model) error) (m *model, checkpoint train.Checkpoint, err error) {
	if m, err = s.newModel(features, s.vocabulary); err != nil {
		return nil, checkpoint, err
	}
	if err := m.checkFeatures(features, s.trained()); err != nil {
		return nil, checkpoint, err
	}
	if err := check(m); err != nil {
		return nil, checkpoint, err
	}
	checkpoint, err = train.Restore(m.Model, s.run.Dir, cmp.Or(which, train.Best))
	return m, checkpoint, err
}
