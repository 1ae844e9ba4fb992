package score

import (
	"context"
	"errors"
	"math"
)

// measureCIDEr computes CIDEr-D (Vedantam et al., 2015): the cosine of TF-IDF
// n-gram vectors, with clipped counts and a penalty on differing lengths.
func measureCIDEr(_ context.Context, c *corpus, opts Options) ([]Statistic, error) {
	if len(c.images) == 1 {
		return nil, errors.New("it is undefined for a single image, since it weighs words by how few of the images use them")
	}
	if opts.Protocol == NLTK { // NLTK has no CIDEr, so it is COCO's.
		var err error
		if c, err = newCorpus(c.items, COCO); err != nil {
			return nil, err
		}
	}
	weights := inverseFrequencies(c)
	statistics := make([]Statistic, len(c.images))
	for i, img := range c.images {
		statistics[i] = averaged(img.id, CIDEr, weights.cider(img))
	}
	return statistics, nil
}

// idf holds the weight of each n-gram, by its number.
type idf []float64

// inverseFrequencies counts the images in whose references each n-gram occurs.
func inverseFrequencies(c *corpus) idf {
	type usage struct{ images, last int32 }
	used := make([]usage, c.next)
	for i, img := range c.images {
		for r := range img.references {
			for _, grams := range img.references[r].grams {
				for _, gram := range grams {
					if u := &used[gram]; u.images == 0 || u.last != int32(i) {
						*u = usage{u.images + 1, int32(i)}
					}
				}
			}
		}
	}
	weights := make(idf, len(used))
	for gram, u := range used {
		weights[gram] = math.Log(float64(len(c.images)) / float64(max(1, u.images)))
	}
	return weights
}

func (w idf) cider(img image) float64 {
	const sigma, scale = 6, 10
	total := 0.0
	for n, grams := range img.caption.grams {
		norm := w.norm(grams)
		for r := range img.references {
			reference := &img.references[r]
			gap := float64(len(img.caption.sequence) - len(reference.sequence))
			cosine := ratio(w.clippedDot(grams, reference.grams[n]), norm*w.norm(reference.grams[n]))
			total += cosine * math.Exp(-gap*gap/(2*sigma*sigma))
		}
	}
	return scale * total / maxOrder / float64(len(img.references))
}

func (w idf) norm(grams []int32) float64 {
	sum := 0.0
	for gram, count := range counted(grams) {
		sum += float64(count*count) * w[gram] * w[gram]
	}
	return math.Sqrt(sum)
}

// clippedDot gives no credit for saying an n-gram more often than the reference.
func (w idf) clippedDot(caption, reference []int32) float64 {
	sum := 0.0
	for gram, said := range counted(caption) {
		wanted := occurrences(reference, gram)
		sum += float64(min(said, wanted)*wanted) * w[gram] * w[gram]
	}
	return sum
}
