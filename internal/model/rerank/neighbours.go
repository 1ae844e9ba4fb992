package rerank

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/twins"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/score"
)

const (
	// queries is how many images are compared with all the examples in one product.
	queries = 32
	// An example of a higher cosine is the image itself, though it was known by its features then and is by its file now.
	sameImage = 0.999
)

// neighbours is an exact search among examples, whose vectors stay on the device.
type neighbours struct {
	examples    []Example // without their vectors
	prompts     map[int64]bool
	looks       map[string]string // by content
	digest      string
	width       int
	tokenizer   tokenizer.Tokenizer
	frequencies *score.Frequencies
	scope       nn.Scope
	cosines     *nn.Program
}

// Remember gives it the examples among which it finds neighbours, and takes their vectors from them. frequencies are those of their captions.
func (r *Reranker) Remember(examples []Example, frequencies *score.Frequencies) (err error) {
	r.neighbours, err = newNeighbours(r.model.Device, examples, r.width(), r.model.Net.Tokenizer, frequencies)
	return err
}

func newNeighbours(device *nn.Device, examples []Example, width int, t tokenizer.Tokenizer, frequencies *score.Frequencies) (*neighbours, error) {
	n := &neighbours{examples: examples, prompts: map[int64]bool{}, looks: map[string]string{}, width: width, tokenizer: t, frequencies: frequencies, scope: nn.NewScope(0)}
	digest, vectors := sha256.New(), make([]float32, 0, len(examples)*width)
	for i, e := range examples {
		if len(e.Vector) != 2*width {
			return nil, fmt.Errorf("the training images have vectors of %d values, and these images of %d", len(e.Vector)/2, width)
		}
		vectors = append(vectors, vision.FromHalves(e.Vector)...)
		fmt.Fprintf(digest, "%s %s %d %q ", e.Content, e.Look, e.Prompt, e.Captions)
		digest.Write(e.Vector)
		n.prompts[e.Prompt], n.looks[e.Content], examples[i].Vector = true, e.Look, nil
	}
	n.digest = fmt.Sprintf("%x", digest.Sum(nil))
	all := n.scope.Resident("examples", nn.NewTensor(vectors, len(examples), width))
	n.cosines = nn.NewProgram(device.In(nn.Float32), func(p *nn.Pass, images []*nn.Node) []*nn.Node {
		// With the examples on the left, and without the padding that Project gives them, a CPU makes no copy of them.
		return []*nn.Node{graph.Reshape(graph.Transpose(graph.Einsum("ew,iw->ei", p.Value(all), images[0]), 0, 1), -1)}
	}).Named("neighbours")
	return n, nil
}

// nearest returns up to count examples for each request, given its vector. None is its own image, or a twin of that.
// If any example was asked the request's prompt, only such ones are taken.
func (n *neighbours) nearest(ctx context.Context, requests []model.Request, vector func(i int) ([]float32, error), count int) (all [][]Example, err error) {
	looks, err := looksOf(ctx, requests)
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(requests, queries) {
		first, images := len(all), make([]float32, queries*n.width)
		for i := range batch {
			own, err := vector(first + i)
			if err != nil {
				return nil, err
			}
			copy(images[i*n.width:], own)
		}
		cosines, err := n.cosines.Floats(nn.NewTensor(images, queries, n.width))
		if err != nil {
			return nil, err
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		for i, request := range batch {
			prompt := cache.ShortKey(request.Prompt)
			anyPrompt, look := !n.prompts[prompt], cmp.Or(looks[first+i], n.looks[request.Hash])
			all = append(all, n.top(cosines[i*len(n.examples):][:len(n.examples)], count, func(e Example) bool {
				return (anyPrompt || e.Prompt == prompt) && e.Content != request.Hash && (e.Look == "" || !twins.Alike(e.Look, look))
			}))
		}
	}
	return all, nil
}

// top returns the allowed examples of the highest cosines, the nearest first.
func (n *neighbours) top(cosines []float32, count int, allowed func(Example) bool) (examples []Example) {
	var best []int
	for i, cosine := range cosines {
		if len(best) == count && cosine <= cosines[best[count-1]] || cosine > sameImage || !allowed(n.examples[i]) {
			continue
		}
		rank := len(best)
		for rank > 0 && cosines[best[rank-1]] < cosine {
			rank--
		}
		best = slices.Insert(best, rank, i)
		best = best[:min(len(best), count)]
	}
	for _, i := range best {
		examples = append(examples, n.examples[i])
	}
	return examples
}

// looksOf has an empty one for an image of which there are only features.
func looksOf(ctx context.Context, requests []model.Request) ([]string, error) {
	var paths []string
	for _, r := range requests {
		if r.Path != "" {
			paths = append(paths, r.Path)
		}
	}
	byPath, _, err := imagefile.Inspect(ctx, paths, func() {})
	looks := make([]string, len(requests))
	for i := 0; i < len(looks) && err == nil; i++ {
		if looks[i] = byPath[requests[i].Path]; requests[i].Path == "" && requests[i].Image != nil {
			looks[i], err = imagefile.Look(requests[i].Image)
		}
	}
	return looks, err
}

// agreement returns each caption's CIDEr-D with the captions of examples as its references.
func (n *neighbours) agreement(captions []string, examples []Example) []float64 {
	words := func(texts []string) (all [][]int32) {
		for _, text := range texts {
			all = append(all, n.tokenizer.Words(n.tokenizer.Encode(text)))
		}
		return all
	}
	var references [][]int32
	for _, e := range examples {
		references = append(references, words(e.Captions)...)
	}
	if references == nil {
		return nil
	}
	return n.frequencies.CIDEr(words(captions), references)
}

func (n *neighbours) close() {
	n.cosines.Close()
	n.scope.Release()
}
