package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/caplab/caplab/internal/search"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/text"
)

const (
	vocabularyFile  = "vocabulary.json"
	frequenciesFile = "ngrams.parquet"
)

// A model is a network, or an ensemble of them, with its words.
type model struct {
	*session
	*decoder.Model
	parts      []decoder.Member // in the order of the source's readings
	vocabulary *text.Vocabulary
}

func (s *session) newModel(features source, vocabulary *text.Vocabulary) (*model, error) {
	m, whole := &model{session: s, vocabulary: vocabulary}, nn.NewScope(s.settings.Seed)
	for i, network := range s.networks() {
		scope, reading := whole, features.readings()[i]
		if len(s.members) > 0 {
			scope = whole.At("members", i)
		}
		built, err := decoder.NewModel(scope, reading.tail(scope), network.Decoder, vocabulary.Len(), network.Data.MaxWords)
		if err != nil {
			return nil, err
		}
		m.parts = append(m.parts, decoder.Member{Model: built, From: reading.from, To: reading.to})
	}
	if m.Model = m.parts[0].Model; len(s.members) > 0 {
		m.Model = decoder.NewEnsemble(whole, m.parts)
	}
	return m, nil
}

func (m *model) close() { m.Params.Release() }

// searcher returns the search that the settings ask for, of the run in runDir.
func (m *model) searcher(runDir string) (s *search.Searcher, err error) {
	s = search.New(m.device, m.Model, m.settings.Search)
	if m.settings.Search.Consensus {
		s.Frequencies, err = score.ReadFrequencies(filepath.Join(runDir, frequenciesFile))
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("search.consensus needs %s, which %s lacks; a pack has it only if its run was trained with consensus", frequenciesFile, runDir)
	}
	return s, err
}

func (m *model) caption(ctx context.Context, searcher *search.Searcher, rows *encoder.Rows, status io.Writer) ([]string, error) {
	ids, err := searcher.Captions(ctx, rows, status)
	captions := make([]string, len(ids))
	for i, words := range ids {
		captions[i] = m.vocabulary.Decode(words)
	}
	return captions, err
}
