package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/score"
)

const (
	vocabularyFile  = "vocabulary.json"
	frequenciesFile = "ngrams.parquet"
)

// A member describes one network, apart from its weights. It is all that an
// ensemble keeps of each of its runs. One that is yet to be trained has only Settings.
type member struct {
	Run      string                `json:"run"`
	Settings experiment.Experiment `json:"settings"`
	Encoder  *vision.Pin           `json:"encoder,omitempty"`
	Features encoder.Shape         `json:"features"`
	Code     string                `json:"code,omitempty"`
}

// A model is a network, or an ensemble of them, with its words.
type model struct {
	device     *nn.Device
	net        *captioner.Model
	vocabulary *tokenizer.Vocabulary // nil for a pretrained captioner
	networks   []member
	parts      []captioner.Member // one for each of networks
}

func newModel(device *nn.Device, features featureSource, networks []member, vocabulary *tokenizer.Vocabulary) (*model, error) {
	m, whole := &model{device: device, vocabulary: vocabulary, networks: networks}, nn.NewScope(networks[0].Settings.Seed)
	for i, network := range networks {
		scope, input := whole, features.inputs()[i]
		if len(networks) > 1 {
			scope = whole.At("members", i)
		}
		built, err := input.build(scope, network.Settings, vocabulary)
		if err != nil {
			return nil, err
		}
		m.parts = append(m.parts, captioner.Member{Model: built, From: input.from, To: input.to})
	}
	if m.net = m.parts[0].Model; len(networks) > 1 {
		m.net = captioner.NewEnsemble(whole, m.parts)
	}
	return m, nil
}

func (in networkInput) build(scope nn.Scope, e experiment.Experiment, vocabulary *tokenizer.Vocabulary) (*captioner.Model, error) {
	if in.pretrained != nil {
		return in.pretrained.Build(scope, e.LoRA, max(e.Data.MaxWords, e.Search.MaxWords))
	}
	return captioner.New(scope, in.tail(scope), e.Decoder, vocabulary, e.Data.MaxWords)
}

func (m *model) close() { m.net.Params.Release() }

// checkFeatures makes sure that each network gets features like those that it was trained on.
func (m *model) checkFeatures(features featureSource, log *logger) error {
	for i, network := range m.networks {
		trained, given := network.Encoder, features.inputs()[i].pin()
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
			log.say("warning: run %s was trained on precomputed features; this is right only if %s made them", network.Run, given.Name)
		}
	}
	return nil
}

// checkPin makes sure that an encoder is the one that the network was trained with.
func (m member) checkPin(given vision.Pin) error {
	if given.SHA256 != m.Encoder.SHA256 || given.Preprocessing != m.Encoder.Preprocessing {
		return fmt.Errorf("%s does not have the weights and preprocessing of %s, with which run %s was trained", given.Name, m.Encoder.Name, m.Run)
	}
	return nil
}

// longest is the most tokens in a caption that any of the networks trains on.
func (m *model) longest() (tokens int) {
	for _, network := range m.networks {
		tokens = max(tokens, network.Settings.Data.MaxWords)
	}
	return tokens
}

// searcher returns a search with the model of the run in runDir.
func (m *model) searcher(settings experiment.Search, runDir string) (s *search.Searcher, err error) {
	settings.MaxWords = cmp.Or(settings.MaxWords, m.longest())
	s = search.New(m.device, m.net, settings)
	if settings.Consensus {
		s.Frequencies, err = score.ReadFrequencies(filepath.Join(runDir, frequenciesFile))
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("search.consensus needs %s, which %s lacks; a pack has it only if its run was trained with consensus", frequenciesFile, runDir)
	}
	return s, err
}

func (m *model) caption(ctx context.Context, searcher *search.Searcher, rows *vision.Rows, status io.Writer) ([]string, error) {
	ids, err := searcher.Captions(ctx, rows, status)
	captions := make([]string, len(ids))
	for i, words := range ids {
		captions[i] = m.net.Tokenizer.Decode(words)
	}
	return captions, err
}
