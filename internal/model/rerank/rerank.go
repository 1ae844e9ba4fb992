// Package rerank judges the captions that a search found for an image by what the model's own score leaves out:
// their fit to the image in SigLIP, and their likeness to the captions of the nearest training images.
package rerank

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/siglip"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/experiment"
)

// Parts add up to a reranked caption's score. Each has been multiplied by its weight, and one that is not used is zero.
type Parts struct {
	// Search is the score that the caption had before.
	Search     float64 `json:"search"`
	Fit        float64 `json:"fit,omitzero"`
	Neighbours float64 `json:"neighbours,omitzero"`
}

// Sum is the score.
func (p Parts) Sum() float64 { return p.Search + p.Fit + p.Neighbours }

// A Reranker judges the captions of one model. It is not safe for concurrent use.
type Reranker struct {
	settings experiment.Search
	model    *model.Model
	judge    *siglip.Model // nil unless it is needed
	// finder gives the vectors by which neighbours are found. It is the model's own encoder where that has a pooled vector, and otherwise the judge's.
	finder     *vision.Encoder // nil where the features are precomputed
	neighbours *neighbours     // nil until [Reranker.Remember]
}

// Open returns nil for a search that does not rerank. It downloads the judge if need be. status may be nil.
// One that goes by neighbours must then be given them, with [Reranker.Remember].
func Open(ctx context.Context, m *model.Model, settings experiment.Search, status io.Writer) (r *Reranker, err error) {
	if !settings.Reranks() {
		return nil, nil
	}
	r = &Reranker{settings: settings.Resolved(), model: m}
	features := m.Precomputed()
	if features == nil {
		r.finder = m.Encoder(0).Pooled()
	} else if settings.ByNeighbours() && features.Shape().Pooled == 0 {
		return nil, errors.New("search.rerank finds neighbours by a pooled vector, and data.features has only a grid")
	}
	if !NeedsJudge(m.Source, settings) {
		return r, nil
	}
	if r.judge, err = OpenJudge(ctx, settings, status); err != nil {
		return nil, err
	}
	if features == nil && (r.finder == nil || r.finder.Pin() == r.judge.Images.Pin() && r.finder.Digest() == r.judge.Images.Digest()) {
		r.finder = r.judge.Images
	}
	return r, nil
}

// NeedsJudge reports whether a search uses search.fit_model: for fit, or to find the neighbours of a model that has no pooled vector.
func NeedsJudge(source *model.Source, settings experiment.Search) bool {
	return settings.ByFit() || settings.ByNeighbours() && source.Precomputed() == nil && source.Encoder(0).Pooled() == nil
}

// OpenJudge finds the model that search.fit_model names.
func OpenJudge(ctx context.Context, settings experiment.Search, status io.Writer) (*siglip.Model, error) {
	judge, err := siglip.Open(ctx, settings.Resolved().FitModel, "", status)
	if err != nil {
		return nil, fmt.Errorf("search.fit_model: %w", err)
	}
	return judge, nil
}

// Sign adds to a key what the choice depends on. The judge is known by its weights, wherever they lie.
func (r *Reranker) Sign(key *spec.Key) (err error) {
	var digests []string
	if r.judge != nil {
		digests = append(digests, r.judge.Images.Digest(), r.judge.Images.Pin().Preprocessing)
	}
	if r.neighbours != nil {
		digests = append(digests, r.neighbours.digest)
	}
	key.Search.FitModel = ""
	key.Reranker, err = cache.Key(digests)
	return err
}

// Parts returns those of each of each request's captions, all but Search.
func (r *Reranker) Parts(ctx context.Context, requests []model.Request, captions [][]string) (parts [][]Parts, err error) {
	parts = make([][]Parts, len(requests))
	for i := range parts {
		parts[i] = make([]Parts, len(captions[i]))
	}
	var images *vision.Rows
	if r.settings.ByFit() {
		if images, err = r.addFit(ctx, requests, captions, parts); err != nil {
			return nil, err
		}
	}
	if !r.settings.ByNeighbours() {
		return parts, nil
	}
	if images == nil || r.finder != r.judge.Images {
		if images, err = r.model.Through(r.finder, r.model.Precomputed()).Rows(ctx, requests, nil); err != nil {
			return nil, err
		}
	}
	nearest, err := r.neighbours.nearest(ctx, requests, func(i int) ([]float32, error) { return r.unitVector(images, i) }, r.settings.Neighbours)
	for i, examples := range nearest {
		for n, cider := range r.neighbours.agreement(captions[i], examples) {
			parts[i][n].Neighbours = r.settings.NeighboursWeight * cider
		}
	}
	return parts, err
}

// addFit returns the images' vectors.
func (r *Reranker) addFit(ctx context.Context, requests []model.Request, captions [][]string, parts [][]Parts) (*vision.Rows, error) {
	if err := r.Check(requests); err != nil {
		return nil, err
	}
	images, err := r.model.Through(r.judge.Images, nil).Rows(ctx, requests, nil)
	if err != nil {
		return nil, err
	}
	var texts *vision.Rows
	if slices.ContainsFunc(requests, func(r model.Request) bool { return r.Path == "" }) { // an upload leaves nothing in the cache
		texts, err = r.judge.PrivateTexts(ctx, r.model.Device, slices.Concat(captions...))
	} else {
		texts, err = r.judge.Texts(ctx, r.model.Device, slices.Concat(captions...), nil)
	}
	if err != nil {
		return nil, err
	}
	first := 0
	for i := range requests {
		cosines, err := siglip.Cosines(images.Select(slices.Repeat([]int{i}, len(captions[i]))), texts.Slice(first, first+len(captions[i])))
		if err != nil {
			return nil, err
		}
		for n, cosine := range cosines {
			parts[i][n].Fit = r.settings.FitWeight * cosine
		}
		first += len(cosines)
	}
	return images, nil
}

// Check refuses requests that it could not judge.
func (r *Reranker) Check(requests []model.Request) error {
	if i := slices.IndexFunc(requests, func(r model.Request) bool { return r.Path == "" && r.Image == nil }); i >= 0 && r.settings.ByFit() {
		return fmt.Errorf("search.rerank=%s must see the images, and there is no file of %s; with data.features alone, use search.rerank=neighbours", r.settings.Rerank, requests[i].ID)
	}
	return nil
}

// Close frees the weights and the code.
func (r *Reranker) Close() {
	if r.judge != nil {
		r.judge.Close()
	}
	if r.finder != nil {
		r.finder.Close()
	}
	if r.neighbours != nil {
		r.neighbours.close()
	}
}
