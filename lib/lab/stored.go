package lab

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/caplab/caplab/internal/durable"
	"github.com/caplab/caplab/internal/train"
	"github.com/caplab/caplab/lib/encoder"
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

// restore builds the run's model over features, and loads a checkpoint.
func (s stored) restore(features source, which string) (m *model, checkpoint train.Checkpoint, err error) {
	if m, err = s.newModel(features, s.vocabulary); err != nil {
		return nil, checkpoint, err
	}
	if err := m.checkFeatures(features, s.trained()); err != nil {
		return nil, checkpoint, err
	}
	checkpoint, err = train.Restore(m.Model, s.run.Dir, cmp.Or(which, train.Best))
	return m, checkpoint, err
}

// member describes the run as one network.
func (s stored) member() member {
	return member{s.run.ID, s.settings, s.details.Encoder, s.details.Features}
}

// trained describes each of the run's networks.
func (s stored) trained() []member {
	if len(s.members) == 0 {
		return []member{s.member()}
	}
	return s.members
}

// checkPin makes sure that an encoder is the one that the network was trained with.
func (m member) checkPin(given encoder.Pin) error {
	if given.SHA256 != m.Encoder.SHA256 || given.Preprocessing != m.Encoder.Preprocessing {
		return fmt.Errorf("%s does not have the weights and preprocessing of %s, with which run %s was trained", given.Name, m.Encoder.Name, m.Run)
	}
	return nil
}

// checkFeatures makes sure that each network gets features like those that it was trained on.
func (m *model) checkFeatures(features source, networks []member) error {
	for i, network := range networks {
		trained, given := network.Encoder, features.readings()[i].pin()
		if trained != nil && given != nil {
			if err := network.checkPin(*given); err != nil {
				return err
			}
		}
		switch shape := m.parts[i].Sizes.Features; {
		case trained == nil && given != nil && network.Features.Cells > 0:
			return fmt.Errorf("run %s was trained on a precomputed grid, which caplab cannot make for other images", network.Run)
		case shape != network.Features:
			return fmt.Errorf("run %s was trained on features of shape %+v, and these are %+v", network.Run, network.Features, shape)
		case trained == nil && given != nil:
			m.say("warning: run %s was trained on precomputed features; this is right only if %s made them", network.Run, given.Name)
		}
	}
	return nil
}
