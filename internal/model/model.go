package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/score"
)

// FrequenciesFile is where a run keeps the counts by which consensus and neighbours weigh phrases.
const FrequenciesFile = "ngrams.parquet"

// A Model is a network, or an ensemble of them, on a device.
type Model struct {
	*Source
	Device   *nn.Device
	Net      *captioner.Model
	Networks []spec.Network
	Members  []captioner.Member // one for each of Networks
}

// Build makes networks like those that the source was opened for, with untrained weights. Each has an origin, or all share one.
func (s *Source) Build(networks []spec.Network, origins ...Origin) (*Model, error) {
	m, whole := &Model{Source: s, Device: s.device, Networks: slices.Clone(networks)}, nn.NewScope(networks[0].Settings.Seed)
	for i, network := range networks {
		scope, p := whole, s.parts[i]
		if len(networks) > 1 {
			scope = whole.At("members", i)
		}
		origin := origins[i%len(origins)]
		if network.Settings.Data.MaxWords == 0 {
			limit, err := limitFor(p.Files, origin)
			if err != nil {
				return nil, err
			}
			m.Networks[i].Settings.Data.MaxWords = limit
		}
		net, err := p.Build(scope, m.Networks[i].Settings, origin)
		if err != nil {
			return nil, err
		}
		m.Members = append(m.Members, captioner.Member{Model: net, From: p.from, To: p.to})
		if i > 0 && !reflect.DeepEqual(net.Tokenizer, m.Members[0].Tokenizer) {
			return nil, fmt.Errorf("runs %s and %s know different words; an ensemble needs the same training captions and data.min_count", networks[0].Run, network.Run)
		}
	}
	m.Net = m.Members[0].Model
	if len(networks) > 1 {
		m.Net = captioner.NewEnsemble(whole, m.Members)
	}
	return m, nil
}

// longestCaption is the most tokens that a limit follows the data to.
const longestCaption = 1024

// limitFor returns the data.max_words that follows the training captions. It has some room to spare, so that a search writes
// such captions whole. A few strays in a large data set, one in a thousand at most, do not raise it.
func limitFor(files Files, origin Origin) (int, error) {
	lengths, room := files.Lengths(origin.Captions)
	if room = max(room, origin.MaxTokens); len(lengths) == 0 {
		return room, nil
	}
	slices.Sort(lengths)
	longest := lengths[len(lengths)-1]
	switch {
	case lengths[len(lengths)-1-len(lengths)/1000] <= room:
		return room, nil
	case longest > longestCaption:
		return 0, fmt.Errorf("a training caption has %d tokens, and the most that can be learned is %d; shorten it, or set data.max_words to have it cut", longest, longestCaption)
	}
	return min((longest+longest/4+31)/32*32, longestCaption), nil
}

// Close frees the weights.
func (m *Model) Close() {
	m.Unload()
	m.Net.Params.Release()
}

// Key says what the captions depend on, under the prompt and the search of e.
// checkpoint is the file whose weights the model holds, if any.
func (m *Model) Key(ctx context.Context, e experiment.Experiment, checkpoint string) (spec.Key, error) {
	key := spec.Key{Precision: string(m.Device.Precision()), Prompt: e.Model.Prompt, Search: m.resolved(e.Search)}
	if checkpoint != "" {
		hashes, err := cache.Hashes(ctx, checkpoint)
		if err != nil {
			return key, err
		}
		checkpoint = hashes[0]
	}
	for i, network := range m.Networks {
		own, err := m.parts[i].Key(m.Members[i].Model, network.Settings, checkpoint)
		if err != nil {
			return key, err
		}
		key.Weights, key.Adapter = own.Weights, own.Adapter
		key.Network += own.Network + network.Code
		key.Encoder += own.Encoder
		key.Preprocessing += own.Preprocessing
	}
	return key, nil
}

// resolved ends a search, unless it says otherwise, at the longest caption that any of the networks trains on.
func (m *Model) resolved(settings experiment.Search) experiment.Search {
	longest := 0
	for _, network := range m.Networks {
		longest = max(longest, network.Settings.Data.MaxWords)
	}
	settings.MaxWords = cmp.Or(settings.MaxWords, longest)
	return settings.Resolved()
}

// Searcher returns a search with the model of the run in runDir, which is empty if it has none.
func (m *Model) Searcher(settings experiment.Search, runDir string) (s *search.Searcher, err error) {
	s = search.New(m.Device, m.Net, m.resolved(settings))
	if err := s.Check(); err != nil || !settings.Consensus {
		return s, err
	} else if runDir == "" {
		return nil, errors.New("search.consensus needs the training captions of a run")
	}
	s.Frequencies, err = score.ReadFrequencies(filepath.Join(runDir, FrequenciesFile))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("search.consensus needs %s, which %s lacks; a pack has it only if its run was trained with consensus", FrequenciesFile, runDir)
	}
	return s, err
}

// CheckFeatures makes sure that each network gets features like those that it was trained on.
func (m *Model) CheckFeatures(log *slog.Logger) error {
	for i, network := range m.Networks {
		if err := m.CheckPin(i, network); err != nil {
			return err
		}
		replaced := network.Encoder == nil && m.Pin(i) != nil
		switch shape := spec.Shape(m.Members[i].Sizes.Features); {
		case replaced && network.Features.Cells > 0:
			return fmt.Errorf("run %s was trained on a precomputed grid, which caplab cannot make for other images", network.Run)
		case shape != network.Features:
			return fmt.Errorf("run %s was trained on features of shape %+v, and these are %+v", network.Run, network.Features, shape)
		case replaced:
			log.Warn(fmt.Sprintf("run %s was trained on precomputed features; this is right only if %s made them", network.Run, m.Pin(i).Name))
		}
	}
	return nil
}

// CheckPin makes sure that an encoder is the one that its network was trained with, where both are known.
func (s *Source) CheckPin(i int, network spec.Network) error {
	trained, given := network.Encoder, s.Pin(i)
	if trained != nil && given != nil && (given.SHA256 != trained.SHA256 || given.Preprocessing != trained.Preprocessing) {
		return fmt.Errorf("%s does not have the weights and preprocessing of %s, with which run %s was trained", given.Name, trained.Name, network.Run)
	}
	return nil
}
