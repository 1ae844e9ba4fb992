package score

import (
	"slices"
	"strings"
)

// A Statistic is one image's share of a corpus score. Adding up the Values of
// one Name over any set of images gives all that is needed to score that set,
// which is what makes resampling cheap. The layout of Values is private.
type Statistic struct {
	Image  string    `json:"image" parquet:"image,dict"`
	Name   string    `json:"name" parquet:"name,dict"`
	Values []float64 `json:"values" parquet:"values,list"`
}

// foldMark joins a statistic's name to its fold, where [Human] made several.
const foldMark = "#"

// A formula turns summed statistics of one name into scores.
type formula struct {
	metrics []Metric
	width   int
	score   func(m Metric, sum []float64) float64
}

// formulaOf finds the formula for a statistic's name. Stored runs hold these
// names, so a changed layout needs a new one.
func formulaOf(name string) formula {
	switch name, _, _ = strings.Cut(name, foldMark); name {
	case bleuCounts:
		return formula{bleuMetrics, bleuWidth, corpusBLEU}
	case meteorCounts:
		return formula{[]Metric{METEOR}, meteorWidth, corpusMETEOR}
	default:
		return formula{[]Metric{Metric(name)}, 2, func(_ Metric, sum []float64) float64 { return ratio(sum[0], sum[1]) }}
	}
}

// share is the statistic of a metric that is one sum divided by another.
func share(image string, m Metric, part, whole float64) Statistic {
	return Statistic{Image: image, Name: string(m), Values: []float64{part, whole}}
}

// averaged is the statistic of a metric that is a mean over images.
func averaged(image string, m Metric, value float64) Statistic { return share(image, m, value, 1) }

// ratio is a/b, and 0 where b is 0.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// distinct returns the sorted set of values.
func distinct(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}
