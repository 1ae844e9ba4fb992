package score

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"
)

// Bootstrap sets how images are resampled. The zero value is ready to use, and
// the same value always gives the same answer.
type Bootstrap struct {
	Samples int // 1,000 unless positive
	Seed    uint64
}

// An Interval is a 95% percentile bootstrap interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Intervals says how far each score would move on another sample of images
// like these. It is empty without Statistics for at least two images.
func (r *Result) Intervals(b Bootstrap) map[Metric]Interval {
	intervals := make(map[Metric]Interval)
	images := imagesOf(r.Statistics)
	if len(images) < 2 {
		return intervals
	}
	t := newTable(r.Statistics, images, slices.Collect(maps.Keys(r.Scores)))
	for m, samples := range t.resample(b.draw(len(images))) {
		if samples = slices.DeleteFunc(samples, math.IsNaN); len(samples) > 0 {
			intervals[m] = central(samples)
		}
	}
	return intervals
}

// A Comparison is the outcome of [Paired].
type Comparison struct {
	// Images counts the images that both results have. Only they are compared.
	Images      int                   `json:"images"`
	Differences map[Metric]Difference `json:"differences"`
	Warnings    []string              `json:"warnings,omitempty"`
}

// A Difference compares two results on one metric.
type Difference struct {
	A float64 `json:"a"`
	B float64 `json:"b"`
	// Delta is B − A, and Interval is its uncertainty.
	Delta    float64  `json:"delta"`
	Interval Interval `json:"interval"`
	// P is the two-sided p-value: the chance of a Delta this large if the two
	// were equally good. It cannot fall below 1/(Samples+1).
	P float64 `json:"p"`
}

// Settled returns the difference, or a tie where it is only rounding. The COCO
// protocol's BLEU adds a tiny constant to its counts, so that no match at all
// scores a little above zero; scores that both print as 0.000 are thus equal.
func (d Difference) Settled() Difference {
	if math.Abs(d.Delta) < 1e-9 || max(math.Abs(d.A), math.Abs(d.B)) < 0.0005 {
		return Difference{A: d.A, B: d.B, P: 1}
	}
	return d
}

// Paired tests whether b differs from a on each metric that both have, by
// drawing the same images for both (Koehn, 2004). Differing signatures or
// images give warnings; fewer than two images in common is an error. CIDEr's
// word weights depend on the images, so where those differ it is tested only
// after [Result.Restrict].
func Paired(a, b *Result, bootstrap Bootstrap) (*Comparison, error) {
	return NewBaseline(a, bootstrap).Test(b)
}

// A Baseline is the first side of many paired tests, which share its resamplings. It is safe for concurrent use.
type Baseline struct {
	result    *Result
	bootstrap Bootstrap
	images    []string
	whole     func() resampled
}

// resampled is a result's scores on some images, and on each draw of them.
type resampled struct {
	draws   [][]uint16
	scores  map[Metric]float64
	samples map[Metric][]float64
}

// NewBaseline does no work until the first test.
func NewBaseline(a *Result, bootstrap Bootstrap) *Baseline {
	base := &Baseline{result: a, bootstrap: bootstrap, images: imagesOf(a.Statistics)}
	base.whole = sync.OnceValue(func() resampled { return base.on(base.images) })
	return base
}

func (base *Baseline) on(images []string) resampled {
	t, draws := newTable(base.result.Statistics, images, slices.Collect(maps.Keys(base.result.Scores))), base.bootstrap.draw(len(images))
	return resampled{draws: draws, scores: t.scores(t.total()), samples: t.resample(draws)}
}

// Test is [Paired].
func (base *Baseline) Test(b *Result) (*Comparison, error) {
	a := base.result
	if len(a.Statistics) == 0 || len(b.Statistics) == 0 {
		return nil, errors.New("a paired test needs the per-image statistics of both results")
	}
	inA, inB := base.images, imagesOf(b.Statistics)
	shared := slices.DeleteFunc(slices.Clone(inA), func(id string) bool {
		_, found := slices.BinarySearch(inB, id)
		return !found
	})
	if len(shared) < 2 {
		return nil, fmt.Errorf("a paired test needs two images or more in common, and these results share %d", len(shared))
	}
	c := &Comparison{Images: len(shared)}
	if err := CheckComparable(a.Signature, b.Signature); err != nil {
		c.Warnings = append(c.Warnings, err.Error())
	}
	metrics := among(slices.Collect(maps.Keys(a.Scores)), slices.Collect(maps.Keys(b.Scores)))
	metrics = slices.DeleteFunc(metrics, func(m Metric) bool { return !MeasuredAlike(a.Signature, b.Signature, m) })
	if len(shared) < max(len(inA), len(inB)) {
		metrics = slices.DeleteFunc(metrics, func(m Metric) bool { return m == CIDEr })
		c.Warnings = append(c.Warnings, fmt.Sprintf("the results cover different images (%d and %d): only the %d in both are compared, and not by CIDEr", len(inA), len(inB), len(shared)))
	}
	if second := newTable(b.Statistics, shared, metrics); len(shared) == len(inA) {
		c.Differences = base.whole().differences(second)
	} else {
		c.Differences = base.on(shared).differences(second)
	}
	if len(c.Differences) == 0 {
		c.Warnings = append(c.Warnings, "the results have no metric in common that was measured alike, so nothing is tested")
	}
	return c, nil
}

// differences compares with a table of the same images. A draw counts where both have the metric.
func (first resampled) differences(second *table) map[Metric]Difference {
	differences, after := make(map[Metric]Difference), second.scores(second.total())
	for m, samples := range second.resample(first.draws) {
		var deltas []float64
		for i, before := range first.samples[m] {
			if delta := samples[i] - before; !math.IsNaN(delta) {
				deltas = append(deltas, delta)
			}
		}
		if delta := after[m] - first.scores[m]; deltas != nil {
			differences[m] = Difference{A: first.scores[m], B: after[m], Delta: delta, Interval: central(deltas), P: pValue(delta, deltas)}.Settled()
		}
	}
	return differences
}

// draw draws images with replacement, again and again, and says how often each image came in each draw.
func (b Bootstrap) draw(images int) [][]uint16 {
	random, draws := rand.New(rand.NewPCG(b.Seed, 0)), make([][]uint16, cmp.Or(max(b.Samples, 0), 1000))
	for i := range draws {
		draws[i] = make([]uint16, images)
		for range images {
			draws[i][random.IntN(images)]++
		}
	}
	return draws
}

func central(samples []float64) Interval {
	slices.Sort(samples)
	return Interval{Low: stat.Quantile(0.025, stat.Empirical, samples, nil), High: stat.Quantile(0.975, stat.Empirical, samples, nil)}
}

// pValue centres the samples on zero, as they would be with no real difference,
// and counts those at least as far out as the observed one.
func pValue(observed float64, samples []float64) float64 {
	const rounding = 1e-12
	extreme := 1
	for _, sample := range samples {
		if math.Abs(sample-observed) >= math.Abs(observed)-rounding {
			extreme++
		}
	}
	return float64(extreme) / float64(len(samples)+1)
}
