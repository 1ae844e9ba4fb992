package score

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A table lays statistics out with one row an image, so that scoring any
// sample of images is adding rows.
type table struct {
	images  []string
	values  []float64 // [image, width]
	width   int
	columns map[Metric][]column // one for each fold
}

// A column is one statistic's place in a row: a flag that is 1 if the image
// has that statistic, and then its values.
type column struct {
	formula
	offset int
}

// newTable keeps the statistics of the given images and metrics. It ignores
// any that has the wrong number of values.
func newTable(statistics []Statistic, images []string, metrics []Metric) *table {
	t := &table{images: images, columns: make(map[Metric][]column)}
	named := make(map[string]column)
	for _, s := range statistics {
		named[s.Name] = column{}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		c := column{formulaOf(name), t.width}
		named[name] = c
		t.width += 1 + c.width
		for _, m := range among(c.metrics, metrics) {
			t.columns[m] = append(t.columns[m], c)
		}
	}
	rows := make(map[string]int, len(images))
	for i, id := range images {
		rows[id] = i
	}
	t.values = make([]float64, len(images)*t.width)
	for _, s := range statistics {
		c := named[s.Name]
		if i, ok := rows[s.Image]; ok && len(s.Values) == c.width {
			t.row(i)[c.offset] = 1
			copy(t.row(i)[c.offset+1:], s.Values)
		}
	}
	return t
}

func imagesOf(statistics []Statistic) []string {
	images := make(map[string]bool)
	for _, s := range statistics {
		images[s.Image] = true
	}
	return slices.Sorted(maps.Keys(images))
}

func (t *table) row(i int) []float64 { return t.values[i*t.width:][:t.width] }

// sum adds up the rows, each as many times as it was drawn.
func (t *table) sum(draws []uint16) []float64 {
	sum := make([]float64, t.width)
	for i, times := range draws {
		if times == 0 {
			continue
		}
		floats.AddScaled(sum, float64(times), t.row(i))
	}
	return sum
}

func (t *table) total() []float64 { return t.sum(slices.Repeat([]uint16{1}, len(t.images))) }

// scores computes each metric that a row, or a sum of rows, has statistics for.
func (t *table) scores(row []float64) map[Metric]float64 {
	scores := make(map[Metric]float64, len(t.columns))
	for m := range t.columns {
		if value := t.score(m, row); !math.IsNaN(value) {
			scores[m] = value
		}
	}
	return scores
}

// score is NaN where the row has no statistics for the metric.
func (t *table) score(m Metric, row []float64) float64 {
	var sum, folds float64
	for _, c := range t.columns[m] {
		if row[c.offset] > 0 {
			sum += c.score(m, row[c.offset+1:][:c.width])
			folds++
		}
	}
	return sum / folds
}

// resample returns each metric's score on each draw.
func (t *table) resample(draws [][]uint16) map[Metric][]float64 {
	sums, samples := make([][]float64, len(draws)), make(map[Metric][]float64, len(t.columns))
	for i, draw := range draws {
		sums[i] = t.sum(draw)
	}
	for m := range t.columns {
		values := make([]float64, len(draws))
		for i, sum := range sums {
			values[i] = t.score(m, sum)
		}
		samples[m] = values
	}
	return samples
}
