package chart

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"maps"
	"math"
	"slices"
	"strconv"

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

// HTML implements [View].
func (b Bars) HTML() (string, error) { return b.html(false) }

func (b Bars) html(histogram bool) (string, error) {
	if len(b.Labels) != len(b.Values) || len(b.Labels) == 0 {
		return "", fmt.Errorf("bars need a value for each label, and these have %d labels and %d values", len(b.Labels), len(b.Values))
	}
	type bars struct {
		Title     string         `json:"title"`
		Labels    []string       `json:"labels"`
		Values    runview.Column `json:"values"`
		Histogram bool           `json:"histogram"`
	}
	return web.Widget[bars]{Kind: web.Bars, Data: bars{b.Title, b.Labels, b.Values, histogram}}.HTML()
}

// A Histogram counts values in at most 50 bins of a round width, each labelled
// with its lower edge. Whole numbers get whole bins. It leaves out what is not finite.
type Histogram[T int | float32 | float64] struct {
	Title  string
	Values []T
}

// HTML implements [View].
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

// A Table is rows of text, of which the first is the header. A header whose
// cells are all empty is not drawn.
type Table [][]string

// HTML implements [View].
func (t Table) HTML() (string, error) {
	rows := make(Table, len(t))
	for i, row := range t {
		rows[i] = append([]string{}, row...) // a nil row would be null in JSON
	}
	return web.Widget[Table]{Kind: web.Table, Data: rows}.HTML()
}

// Images is a grid of pictures, each shrunk to 320 pixels. One that cannot be
// read is left blank, with the reason below it, unless none can.
type Images []Picture

// A Picture is an Image, or else the file at Path, with Text below it. Lines of
// text after the first are set smaller.
type Picture struct {
	Image image.Image
	Path  string
	Text  string
}

// HTML implements [View].
func (images Images) HTML() (string, error) {
	const most = 500
	if len(images) > most {
		return "", fmt.Errorf("%d images are over the limit of %d for one view; show some of them", len(images), most)
	}
	type tile struct {
		Source string `json:"source"`
		Text   string `json:"text"`
	}
	tiles := make([]tile, len(images))
	var failures []error
	for i, picture := range images {
		source, err := web.Thumbnail(picture.Image, picture.Path)
		if err != nil {
			failures, picture.Text = append(failures, err), picture.Text+"\n"+err.Error()
			if source, err = web.Thumbnail(image.NewAlpha(image.Rect(0, 0, 4, 3)), ""); err != nil {
				return "", err
			}
		}
		tiles[i] = tile{source, picture.Text}
	}
	if len(failures) > 0 && len(failures) == len(images) {
		return "", errors.Join(failures...)
	}
	return web.Widget[[]tile]{Kind: web.Images, Data: tiles}.HTML()
}
