package view

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/view/plain"
	"github.com/caplab/caplab/lib/chart"
)

// Captions is image files, each with a caption.
type Captions struct{ Paths, Captions []string }

// HTML implements [chart.View].
func (c Captions) HTML() (string, error) {
	if len(c.Paths) != len(c.Captions) {
		return "", fmt.Errorf("there are %d images and %d captions", len(c.Paths), len(c.Captions))
	}
	pictures := make(plain.Images, len(c.Paths))
	for i, path := range c.Paths {
		pictures[i] = plain.Picture{Path: path, Text: c.Captions[i] + "\n" + filepath.Base(path)}
	}
	return pictures.HTML()
}

// Neighbours is a row for each of four image files, followed by the three whose
// vectors are nearest to its own by cosine.
type Neighbours struct {
	Paths   []string
	Vectors [][]float32
}

// HTML implements [chart.View].
func (n Neighbours) HTML() (string, error) {
	if len(n.Paths) < 2 || len(n.Paths) != len(n.Vectors) || slices.ContainsFunc(n.Vectors, func(v []float32) bool { return len(v) != len(n.Vectors[0]) }) {
		return "", fmt.Errorf("neighbours need two images or more, with a vector of one width for each; these are %d and %d", len(n.Paths), len(n.Vectors))
	}
	var rows []chart.View
	for _, query := range spread(len(n.Paths), 4) {
		var others []int
		nearness := make([]float64, len(n.Paths))
		for i, vector := range n.Vectors {
			if nearness[i] = cosine(n.Vectors[query], vector); i != query {
				others = append(others, i)
			}
		}
		slices.SortStableFunc(others, func(a, b int) int { return cmp.Compare(nearness[b], nearness[a]) })
		row := plain.Images{{Path: n.Paths[query], Text: filepath.Base(n.Paths[query])}}
		for _, i := range others[:min(3, len(others))] {
			row = append(row, plain.Picture{Path: n.Paths[i], Text: fmt.Sprintf("cosine %.2f\n%s", nearness[i], filepath.Base(n.Paths[i]))})
		}
		rows = append(rows, row)
	}
	return stack(rows...)
}

func cosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab / cmp.Or(math.Sqrt(aa*bb), 1)
}
