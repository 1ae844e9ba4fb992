// Package infer is the one path from requests to captions. It batches, caches,
// reports progress, and goes on where an interrupted call stopped.
package infer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/rerank"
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
	// CIDEr-D against the others. With reranking it is the sum of its Parts, which are otherwise zero.
	Score float64      `json:"score"`
	Parts rerank.Parts `json:"parts,omitzero"`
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

// An Engine captions with one model under one key. It is safe for concurrent use.
type Engine struct {
	key    spec.Key
	status io.Writer
	cache  *captionCache
	writer writer
}

// A writer makes the captions that the cache lacks: a network on a device, or a model at a server.
type writer interface {
	// chunkSize is the number of requests that are best written together.
	chunkSize() int
	// write calls keep with the answers to the requests from first on, as it has them, and decline for a request that has none.
	write(ctx context.Context, requests []model.Request, bar *progress.Bar, keep func(first int, found [][]Candidate) error, decline func(i int, why error)) error
	under(search experiment.Search) (writer, error)
	close()
}

func newEngine(w writer, key spec.Key, status io.Writer) (*Engine, error) {
	cache, err := openCache(key)
	return &Engine{key: key, status: status, cache: cache, writer: w}, err
}

// Key is all that its captions depend on.
func (e *Engine) Key() spec.Key { return e.key }

// Under returns an engine with the same model and search, but for the number of beams and of samples, which are those of settings.
func (e *Engine) Under(settings experiment.Search) (*Engine, error) {
	key := e.key
	key.Search.Beam, key.Search.Samples = settings.Beam, settings.Samples
	w, err := e.writer.under(key.Search)
	if err != nil {
		return nil, err
	}
	return newEngine(w, key, e.status)
}

// Has reports whether the cache answers a request, which must have its hash.
func (e *Engine) Has(r model.Request) bool {
	r.Prompt = cmp.Or(r.Prompt, e.key.Prompt)
	return e.cache.get([]model.Request{r})[0] != nil
}

// Close frees the compiled code. The model and the reranker stay open.
func (e *Engine) Close() { e.writer.close() }

// Stream calls done with the results of the requests from first on, in their order, as the work goes on.
// It passes over those that the model declines, and names them at the end in an [imagefile.ErrLeftOut].
func (e *Engine) Stream(ctx context.Context, requests []model.Request, done func(first int, results []Result) error) error {
	requests, err := e.complete(ctx, requests)
	if err != nil {
		return err
	}
	found, declined := e.cache.get(requests), make([]error, len(requests))
	var missing []int
	for i := range found {
		if found[i] == nil {
			missing = append(missing, i)
		}
	}
	bar := progress.Count(e.status, "captioning", len(missing))
	defer bar.Close()
	var stopped error // what was written before it is still handed over
	for next := 0; next < len(requests); {
		switch {
		case found[next] != nil:
			end := next
			for end < len(found) && found[end] != nil {
				end++
			}
			results, err := e.results(ctx, requests[next:end], found[next:end])
			if err == nil {
				err = done(next, results)
			}
			if err != nil {
				return err
			}
			next = end
		case declined[next] != nil || stopped != nil:
			next++
		default:
			// The last chunk takes the rest with it, which alone would compile again.
			size := e.writer.chunkSize()
			if len(missing) < 2*size {
				size = len(missing)
			}
			stopped, missing = e.write(ctx, requests, missing[:size], found, declined, bar), missing[size:]
		}
	}
	if all := errors.Join(declined...); all != nil && stopped == nil {
		return fmt.Errorf("%w:\n%w", imagefile.ErrLeftOut, all)
	}
	return stopped
}

// complete returns the requests with their prompts, and with the hashes of their files.
func (e *Engine) complete(ctx context.Context, requests []model.Request) ([]model.Request, error) {
	requests = slices.Clone(requests)
	var unhashed []int
	var paths []string
	for i, r := range requests {
		if r.Attend && e.attentive() == nil {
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

// write fills found or declined at the positions of chunk.
func (e *Engine) write(ctx context.Context, all []model.Request, chunk []int, found [][]Candidate, declined []error, bar *progress.Bar) error {
	requests := make([]model.Request, len(chunk))
	for n, i := range chunk {
		requests[n] = all[i]
	}
	keep := func(first int, answers [][]Candidate) error {
		for n, candidates := range answers {
			found[chunk[first+n]] = candidates
		}
		return e.cache.put(context.WithoutCancel(ctx), requests[first:][:len(answers)], answers)
	}
	return e.writer.write(ctx, requests, bar, keep, func(n int, why error) {
		declined[chunk[n]] = fmt.Errorf("%s: %w", cmp.Or(requests[n].Path, fmt.Sprint("image ", chunk[n]+1)), why)
	})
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
