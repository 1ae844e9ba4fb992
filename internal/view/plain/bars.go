// Package plain has the views of plain values, from which those of data sets are made.
package plain

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/caplab/caplab/internal/view/echart"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/internal/view/web"
)

// Bars is a chart with a bar for each label, in order.
type Bars struct {
	Title  string
	Labels []string
	Values []float64
}

// Counts returns the bars of the most common labels, the largest first. With a
// most of 0 it keeps them all.
func Counts(title string, counts map[string]int, most int) Bars {
	b := Bars{Title: title}
	b.Labels = slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	if most > 0 && most < len(b.Labels) {
		b.Labels = b.Labels[:most]
	}
	for _, label := range b.Labels {
		b.Values = append(b.Values, float64(counts[label]))
	}
	return b
}

// HTML implements chart.View.
func (b Bars) HTML() (string, error) { return b.html(false) }

func (b Bars) html(histogram bool) (string, error) {
	if len(b.Labels) != len(b.Values) || len(b.Labels) == 0 {
		return "", fmt.Errorf("bars need a value for each label, and these have %d labels and %d values", len(b.Labels), len(b.Values))
	}
	drawn, err := echart.Bars(b.Title, b.Labels, b.Values, histogram)
	if err != nil {
		return "", err
	}
	return web.Widget[echart.Chart]{Kind: web.Chart, Data: drawn}.HTML()
}

// A Histogram counts values in at most 50 bins of a round width, each labelled
// with its lower edge. Whole numbers get whole bins. It leaves out what is not finite.
type Histogram[T int | float32 | float64] struct {
	Title  string
	Values []T
}

// HTML implements chart.View.
func (h Histogram[T]) HTML() (string, error) {
	b := h.bars()
	if b.Labels == nil {
		return "", errors.New("a histogram needs at least one finite value")
	}
	return b.html(true)
}

func (h Histogram[T]) bars() Bars {
	const maxBins = 50
	var values []float64
	whole := true
	for _, value := range h.Values {
		if v := float64(value); runview.Finite(v) {
			values, whole = append(values, v), whole && v == math.Trunc(v)
		}
	}
	b := Bars{Title: h.Title}
	if values == nil {
		return b
	}
	low, high := slices.Min(values), slices.Max(values)
	// Two bins are spare, for edges that are rounded outward. No bin is finer than its label.
	least := max(high/(maxBins-2)-low/(maxBins-2), max(-low, high)*1e-9, 1e-300)
	if whole {
		least = max(least, 1)
	}
	width := runview.RoundUp(least)
	bin := func(value float64) int { return int(math.Floor(value/width + 1e-6)) } // so that 0.3/0.1 is 3
	for i := bin(low); i <= bin(high); i++ {
		b.Labels = append(b.Labels, strconv.FormatFloat(float64(i)*width, 'g', 12, 64))
	}
	b.Values = make([]float64, len(b.Labels))
	for _, value := range values {
		b.Values[bin(value)-bin(low)]++
	}
	return b
}
