package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/caplab/caplab/internal/durable"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/search"
	"github.com/caplab/caplab/lib/text"
	"github.com/caplab/caplab/lib/track"
	"github.com/caplab/caplab/lib/train"
)

const vocabularyFile = "vocabulary.json"

// Options say how to load a run. The zero value is its best checkpoint under
// its own settings.
type Options struct {
	// Checkpoint is "best", "last" or an epoch's number.
	Checkpoint string
	// Data is another data set's folder, to evaluate on.
	Data string
	// Set overrides settings that do not shape training, as in "search.beam=5".
	Set []string
}

// A model is a network with its words.
type model struct {
	*session
	*decoder.Model
	vocabulary *text.Vocabulary
}

func (s *session) newModel(features source, vocabulary *text.Vocabulary) (*model, error) {
	scope := nn.NewScope(s.settings.Seed)
	built, err := decoder.NewModel(scope, features.tail(scope), s.settings.Decoder, vocabulary.Len(), s.settings.Data.MaxWords)
	return &model{s, built, vocabulary}, err
}

func (m *model) close() { m.Params.Release() }

func (m *model) caption(ctx context.Context, searcher *search.Searcher, rows *encoder.Rows, status io.Writer) ([]string, error) {
	ids, err := searcher.Captions(ctx, rows, status)
	captions := make([]string, len(ids))
	for i, words := range ids {
		captions[i] = m.vocabulary.Decode(words)
	}
	return captions, err
}

// A stored is a run that is being loaded.
type stored struct {
	*session
	run     *track.Run
	details details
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
	if err := override(&settings, options); err != nil {
		return s, err
	}
	s.session = &session{Lab: l, settings: settings}
	return s, nil
}

func override(settings *experiment.Experiment, options Options) error {
	if options.Data != "" {
		before := settings.Data
		if err := settings.Set("data.dir=" + options.Data); err != nil {
			return err
		}
		if d := &settings.Data; d.Dir != before.Dir { // these were files of the other data set
			d.Source, d.Images, d.Captions, d.Features, d.TrainList, d.ValList, d.TestList = "", "", "", "", "", "", ""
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
	return nil
}

// restore builds the run's model over features, which must be like those that
// it was trained on, and loads a checkpoint.
func (s stored) restore(features source, which string) (m *model, checkpoint train.Checkpoint, err error) {
	trained, given := s.details.Encoder, features.pin()
	switch {
	case trained == nil && given != nil && s.details.Features.Cells > 0:
		err = fmt.Errorf("run %s was trained on a precomputed grid, which caplab cannot make for other images", s.run.ID)
	case trained == nil && given != nil:
		s.say("warning: run %s was trained on precomputed features; this is right only if %s made them", s.run.ID, given.Name)
	case trained != nil && given != nil && (given.SHA256 != trained.SHA256 || given.Preprocessing != trained.Preprocessing):
		err = fmt.Errorf("%s does not have the weights and preprocessing of %s, with which run %s was trained", given.Name, trained.Name, s.run.ID)
	}
	if err != nil {
		return nil, checkpoint, err
	}
	vocabulary, err := durable.ReadJSON[text.Vocabulary](filepath.Join(s.run.Dir, vocabularyFile))
	if err != nil {
		return nil, checkpoint, err
	}
	if m, err = s.newModel(features, &vocabulary); err != nil {
		return nil, checkpoint, err
	}
	if m.Sizes.Features != s.details.Features {
		return nil, checkpoint, fmt.Errorf("run %s was trained on features of shape %+v, and these are %+v", s.run.ID, s.details.Features, m.Sizes.Features)
	}
	checkpoint, err = train.Restore(m.Model, s.run.Dir, cmp.Or(which, train.Best))
	return m, checkpoint, err
}
