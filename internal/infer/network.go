package infer

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/rerank"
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
	reranker *rerank.Reranker // nil if the search's own score chooses
}

// New returns an engine for the model of the run in runDir, which is empty if it has none. usual is the model's own prompt. reranker and status may be nil.
func New(m *model.Model, reranker *rerank.Reranker, key spec.Key, usual, runDir string, status io.Writer) (*Engine, error) {
	if reranker != nil {
		if err := reranker.Sign(&key); err != nil {
			return nil, err
		}
	}
	w, err := network{usual: usual, runDir: runDir, mu: new(sync.Mutex), model: m, reranker: reranker}.under(key.Search)
	if err != nil {
		return nil, err
	}
	return newEngine(w, key, status)
}

func (n network) under(settings experiment.Search) (_ writer, err error) {
	n.searcher, err = n.model.Searcher(settings, n.runDir)
	return n, err
}

// chunkSize is what takes some seconds. On a CPU, the text tower takes ten times as long over an image's beams as a small decoder does.
func (n network) chunkSize() int {
	if n.reranker != nil && n.model.Device.IsCPU() {
		return n.searcher.ChunkSize(32)
	}
	return n.searcher.ChunkSize(480)
}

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
	found, ended, err := find(ctx, n.searcher, inputs)
	if err != nil {
		return err
	} else if n.reranker != nil {
		if err := n.rerank(ctx, requests, found, ended); err != nil {
			return err
		}
	}
	return keep(0, found)
}

// rerank puts each image's candidates in their new order. Those that were cut stay after the ones that ended.
func (n network) rerank(ctx context.Context, requests []model.Request, found [][]Candidate, ended []int) error {
	captions := make([][]string, len(found))
	for i := range found {
		for _, c := range found[i] {
			captions[i] = append(captions[i], c.Caption)
		}
	}
	parts, err := n.reranker.Parts(ctx, requests, captions)
	if err != nil {
		return err
	}
	for i, candidates := range found {
		for j, own := range parts[i] {
			own.Search = candidates[j].Score
			candidates[j].Parts, candidates[j].Score = own, own.Sum()
		}
		for _, alike := range [][]Candidate{candidates[:ended[i]], candidates[ended[i]:]} {
			slices.SortStableFunc(alike, func(a, b Candidate) int { return cmp.Compare(b.Score, a.Score) })
		}
	}
	return nil
}

// Search returns the different captions of each image, the best first. It keeps none, so it serves weights that are still changing.
func Search(ctx context.Context, searcher *search.Searcher, inputs captioner.Inputs) ([][]Candidate, error) {
	all, _, err := find(ctx, searcher, inputs)
	return all, err
}

// find is [Search], and also counts each image's captions that ended, which come before any that were cut.
func find(ctx context.Context, searcher *search.Searcher, inputs captioner.Inputs) (all [][]Candidate, ended []int, err error) {
	found, err := searcher.Candidates(ctx, inputs)
	all, ended = make([][]Candidate, len(found)), make([]int, len(found))
	for i, ranked := range found {
		seen := map[string]bool{}
		for _, c := range ranked {
			if caption := searcher.Caption(c); !seen[caption] {
				all[i], seen[caption] = append(all[i], Candidate{Caption: caption, LogProb: c.LogProb, Confidence: c.Confidence, Score: c.Score}), true
				if c.Ended {
					ended[i]++
				}
			}
		}
	}
	return all, ended, err
}
