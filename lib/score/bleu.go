package score

import (
	"context"
	"math"
	"slices"
)

// BLEU is from Papineni et al. (2002). Its statistic is the caption's length,
// the nearest reference length, and for each order the n-grams matched and
// the n-grams proposed.
const (
	bleuCounts = "bleu_counts"

	bleuLength    = 0
	bleuReference = 1
	bleuMatched   = 2
	bleuProposed  = bleuMatched + maxOrder
	bleuWidth     = bleuProposed + maxOrder
)

func measureBLEU(_ context.Context, c *corpus, opts Options) ([]Statistic, error) {
	var statistics []Statistic
	for _, img := range c.images {
		counts := countBLEU(img)
		if opts.Protocol != NLTK {
			statistics = append(statistics, Statistic{Image: img.id, Name: bleuCounts, Values: counts})
			continue
		}
		for n, m := range bleuMetrics {
			statistics = append(statistics, averaged(img.id, m, smoothedBLEU(n+1, counts)))
		}
	}
	return statistics, nil
}

func countBLEU(img image) []float64 {
	counts := make([]float64, bleuWidth)
	counts[bleuLength] = float64(len(img.caption.words))
	counts[bleuReference] = float64(nearestLength(img))
	for n, grams := range img.caption.grams {
		counts[bleuProposed+n] = float64(len(grams))
		for gram, said := range counted(grams) {
			allowed := 0
			for i := range img.references {
				allowed = max(allowed, occurrences(img.references[i].grams[n], gram))
			}
			counts[bleuMatched+n] += float64(min(said, allowed))
		}
	}
	return counts
}

// nearestLength is the reference length closest to the caption's, and the
// shorter of two that are equally close.
func nearestLength(img image) int {
	distance := func(n int) int { return max(n-len(img.caption.words), len(img.caption.words)-n) }
	best := len(img.references[0].words)
	for i := range img.references {
		n := len(img.references[i].words)
		if distance(n) < distance(best) || distance(n) == distance(best) && n < best {
			best = n
		}
	}
	return best
}

// corpusBLEU is unsmoothed but for the two constants with which COCO avoids
// dividing by zero. They show in the score of an image with no long match.
func corpusBLEU(m Metric, counts []float64) float64 {
	const extraMatched, extraProposed = 1e-15, 1e-9
	order := slices.Index(bleuMetrics, m) + 1
	product := 1.0
	for n := range order {
		product *= (counts[bleuMatched+n] + extraMatched) / (counts[bleuProposed+n] + extraProposed)
	}
	return brevityPenalty(counts) * math.Pow(product, 1/float64(order))
}

// smoothedBLEU is one sentence's BLEU with method 4 of Chen and Cherry (2014):
// each order without a match is credited with half of what the last such was.
func smoothedBLEU(order int, counts []float64) float64 {
	const k = 5
	if counts[bleuMatched] == 0 {
		return 0
	}
	credit := math.Log(counts[bleuLength]) / k
	logSum := 0.0
	for n := range order {
		matched := counts[bleuMatched+n]
		if matched == 0 {
			credit /= 2
			matched = credit
		}
		if matched > 0 { // A one-word caption has no credit, and NLTK skips the order.
			logSum += math.Log(matched / max(1, counts[bleuProposed+n]))
		}
	}
	return brevityPenalty(counts) * math.Exp(logSum/float64(order))
}

func brevityPenalty(counts []float64) float64 {
	if counts[bleuLength] == 0 {
		return 0
	}
	return min(1, math.Exp(1-counts[bleuReference]/counts[bleuLength]))
}
