// Package infer is the one path from requests to captions. It batches, caches,
// reports progress, and goes on where an interrupted call stopped.
package infer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/caplab/caplab/internal/base/records"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/lib/experiment"
)

// A Candidate is one of the captions that a search found for an image.
type Candidate struct {
	Caption string  `json:"caption"`
	LogProb float64 `json:"log_prob"`
	// Confidence is the mean log-probability of the tokens that the model chose. It is a weak sign of a right caption.
	Confidence float64 `json:"confidence"`
	// Score ranks it: LogProb under the length penalty or, with consensus, its
	// CIDEr-D against the others.
	Score float64 `json:"score"`
}

// A Result answers a request.
type Result struct {
	// Candidate is the first and best of Candidates, which all differ.
	Candidate
	Candidates []Candidate
	// Gazes has one for each word, if the request asked.
	Gazes []Gaze
	// Hash is the SHA-256 of the image's file, if it has one.
	Hash string
}

// An Engine captions with one model under one key. It is safe for concurrent use, and callers take turns by the chunk.
type Engine struct {
	// Usual is the prompt whose code is compiled for its exact length. It starts as the key's.
	Usual string

	key    spec.Key
	status io.Writer
	cache  *captionCache
	runDir string

	mu       *sync.Mutex // of the model
	model    *model.Model
	searcher *search.Searcher
}

// New returns an engine for the model of the run in runDir, which is empty if it has none. status may be nil.
func New(m *model.Model, key spec.Key, runDir string, status io.Writer) (e *Engine, err error) {
	e = &Engine{Usual: key.Prompt, key: key, status: status, runDir: runDir, mu: new(sync.Mutex), model: m}
	if e.cache, err = openCache(key); err != nil {
		return nil, err
	}
	e.searcher, err = m.Searcher(key.Search, runDir)
	return e, err
}

// Under returns an engine that takes turns with this one at its model, under another search.
func (e *Engine) Under(settings experiment.Search) (*Engine, error) {
	key := e.key
	settings.MaxWords = cmp.Or(settings.MaxWords, key.Search.MaxWords)
	key.Search = settings
	other, err := New(e.model, key, e.runDir, e.status)
	if err == nil {
		other.Usual, other.mu = e.Usual, e.mu
	}
	return other, err
}

// Has reports whether the cache answers a request, which must have its hash.
func (e *Engine) Has(r model.Request) bool {
	r.Prompt = cmp.Or(r.Prompt, e.key.Prompt)
	return e.cache.get([]model.Request{r})[0] != nil
}

// Close frees the compiled code. The model stays open.
func (e *Engine) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.searcher.Close()
}

// Stream calls done with the results of the requests from first on, in their order, as the work goes on.
func (e *Engine) Stream(ctx context.Context, requests []model.Request, done func(first int, results []Result) error) error {
	requests, err := e.complete(ctx, requests)
	if err != nil {
		return err
	}
	found := e.cache.get(requests)
	var missing []int
	for i := range found {
		if found[i] == nil {
			missing = append(missing, i)
		}
	}
	bar := progress.Count(e.status, "captioning", len(missing))
	defer bar.Close()
	for next := 0; next < len(requests); {
		if found[next] == nil {
			// The last chunk takes the rest with it, which alone would compile again.
			size := e.searcher.ChunkSize()
			if len(missing) < 2*size {
				size = len(missing)
			}
			if err := e.search(ctx, requests, missing[:size], found, bar); err != nil {
				return err
			}
			missing = missing[size:]
		}
		end := append(missing, len(requests))[0]
		results, err := e.results(ctx, requests[next:end], found[next:end])
		if err == nil {
			err = done(next, results)
		}
		if err != nil {
			return err
		}
		next = end
	}
	return nil
}

// complete returns the requests with their prompts, and with the hashes of their files.
func (e *Engine) complete(ctx context.Context, requests []model.Request) ([]model.Request, error) {
	requests = slices.Clone(requests)
	var unhashed []int
	var paths []string
	for i, r := range requests {
		if r.Attend && e.gridSide() == 0 {
			return nil, search.ErrNoAttention
		}
		if r.Prompt == "" && records.FieldsIn(e.key.Prompt) != nil {
			return nil, fmt.Errorf("the model's prompt, %q, has fields, so each request needs a prompt of its own; dataset.Prompts fills them in", e.key.Prompt)
		}
		requests[i].Prompt = cmp.Or(r.Prompt, e.key.Prompt)
		if r.Hash == "" && r.Path != "" {
			unhashed, paths = append(unhashed, i), append(paths, r.Path)
		}
	}
	if paths == nil {
		return requests, nil
	}
	hashes, err := cache.Hashes(ctx, paths...)
	if err != nil {
		return nil, err
	}
	for n, i := range unhashed {
		requests[i].Hash = hashes[n]
	}
	return requests, nil
}

// search fills found at the positions of chunk. The bar moves as each image is encoded, which is most of the work.
func (e *Engine) search(ctx context.Context, all []model.Request, chunk []int, found [][]Candidate, bar *progress.Bar) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	requests := make([]model.Request, len(chunk))
	for n, i := range chunk {
		requests[n] = all[i]
	}
	part := bar.Part(len(chunk))
	defer part.Finish()
	inputs, err := e.model.Inputs(ctx, requests, part)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(requests, func(r model.Request) bool { return r.Prompt != e.Usual }) {
		inputs = inputs.Padded()
	}
	candidates, err := Search(ctx, e.searcher, inputs)
	if err != nil {
		return err
	}
	for n, i := range chunk {
		found[i] = candidates[n]
	}
	return e.cache.put(context.WithoutCancel(ctx), requests, candidates)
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

func (e *Engine) results(ctx context.Context, requests []model.Request, found [][]Candidate) (results []Result, err error) {
	results = make([]Result, len(requests))
	for i, r := range requests {
		results[i] = Result{Candidate: found[i][0], Candidates: slices.Clone(found[i]), Hash: r.Hash}
		if r.Attend {
			if results[i].Gazes, err = e.Gazes(ctx, r, found[i][0].Caption); err != nil {
				return nil, err
			}
		}
	}
	return results, nil
}
