package infer

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/lib/experiment"
)

// A network is the writer that searches with a model on a device. Its callers take turns by the chunk.
type network struct {
	// usual is the prompt whose code is compiled for its exact length.
	usual, runDir string

	mu       *sync.Mutex // of the model
	model    *model.Model
	searcher *search.Searcher
}

// New returns an engine for the model of the run in runDir, which is empty if it has none. usual is the model's own prompt. status may be nil.
func New(m *model.Model, key spec.Key, usual, runDir string, status io.Writer) (*Engine, error) {
	w, err := network{usual: usual, runDir: runDir, mu: new(sync.Mutex), model: m}.under(key.Search)
	if err != nil {
		return nil, err
	}
	return newEngine(w, key, status)
}

func (n network) under(settings experiment.Search) (_ writer, err error) {
	n.searcher, err = n.model.Searcher(settings, n.runDir)
	return n, err
}

func (n network) chunkSize() int { return n.searcher.ChunkSize() }

func (n network) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.searcher.Close()
}

// write moves the bar as each image is encoded, which is most of the work.
func (n network) write(ctx context.Context, requests []model.Request, bar *progress.Bar, keep func(int, [][]Candidate) error, _ func(int, error)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	part := bar.Part(len(requests))
	defer part.Finish()
	inputs, err := n.model.Inputs(ctx, requests, part)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(requests, func(r model.Request) bool { return r.Prompt != n.usual }) {
		inputs = inputs.Padded()
	}
	found, err := Search(ctx, n.searcher, inputs)
	if err != nil {
		return err
	}
	return keep(0, found)
}

// Search returns the different captions of each image, the best first. It keeps none, so it serves weights that are still changing.
func Search(ctx context.Context, searcher *search.Searcher, inputs captioner.Inputs) ([][]Candidate, error) {
	found, err := searcher.Candidates(ctx, inputs)
	all := make([][]Candidate, len(found))
	for i, ranked := range found {
		seen := map[string]bool{}
		for _, c := range ranked {
			if caption := searcher.Caption(c); !seen[caption] {
				all[i], seen[caption] = append(all[i], Candidate{Caption: caption, LogProb: c.LogProb, Confidence: c.Confidence, Score: c.Score}), true
			}
		}
	}
	return all, err
}
